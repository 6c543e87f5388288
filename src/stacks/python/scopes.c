#include "stacks/python/scopes.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/hash.h"

#define FILE_BYTES_MAX (4 << 20)
#define KEPT_BYTES_MAX (4 << 20)
#define DEPTH_MAX 100 /* CPython's own limit on indentation */

/* A class or a function. */
struct scope {
    uint32_t first_line; /* of its first decorator, as in co_firstlineno */
    uint32_t body_line;
    uint32_t end_line;
    size_t indent;
    bool is_class;
    char *qualified;
    const char *name; /* the end of that */
};

struct source_file {
    VECTOR(struct scope) scopes; /* in the order of their first lines */
};

/* Returns the end of the string that starts at a quote. */
static const char *skip_string(const char *at, uint32_t *line)
{
    const char *quote = at;
    size_t width = at[1] == at[0] && at[2] == at[0] ? 3 : 1;
    for (at += width; *at && (*at != *quote || strncmp(at, quote, width) != 0); at++) {
        at += at[0] == '\\' && at[1];
        *line += *at == '\n';
    }
    return *at ? at + width : at;
}

/* Returns the start of the next logical line. Gives the line of the first colon outside brackets, and whether
 * a statement follows that. */
static const char *skip_statement(const char *at, uint32_t *line, uint32_t *body_line)
{
    bool has_colon = false;
    *body_line = 0;
    for (int depth = 0; *at;) {
        char c = *at;
        if (has_colon && !*body_line && !isspace((unsigned char)c) && c != '#')
            *body_line = *line;
        if (c == '"' || c == '\'') {
            at = skip_string(at, line);
        } else if (c == '#') {
            at = strchrnul(at, '\n');
        } else if (c == '\\') {
            at = strchrnul(at, '\n');
            *line += *at == '\n';
            at += *at == '\n';
        } else {
            at++;
            depth += (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
            has_colon |= c == ':' && depth == 0;
            *line += c == '\n';
            if (c == '\n' && depth <= 0)
                break;
        }
    }
    *body_line = *body_line ?: *line;
    return at;
}

static const char *after_keyword(const char *at, const char *keyword)
{
    size_t length = strlen(keyword);
    return strncmp(at, keyword, length) == 0 && isblank((unsigned char)at[length])
               ? at + length + strspn(at + length, " \t")
               : NULL;
}

static char *qualify(const struct scope *outer, const char *name, size_t length)
{
    return outer ? heap_format("%s%s%.*s", outer->qualified, outer->is_class ? "." : ".<locals>.",
                               (int)length, name)
                 : heap_copy(name, length);
}

static void find_scopes(struct source_file *file, const char *at, size_t *bytes)
{
    size_t open[DEPTH_MAX], depth = 0;
    for (uint32_t line = 1, decorator_line = 0; *at && *bytes < 2 * KEPT_BYTES_MAX;) {
        size_t indent = strspn(at, " \t\f");
        const char *text = at + indent;
        uint32_t first_line = line, body_line;
        at = skip_statement(text, &line, &body_line);
        if (strchr("#\r\n", *text))
            continue;
        for (; depth && file->scopes.items[open[depth - 1]].indent >= indent; depth--)
            file->scopes.items[open[depth - 1]].end_line = first_line;
        const char *class = after_keyword(text, "class");
        const char *name = class ?: after_keyword(after_keyword(text, "async") ?: text, "def");
        if (name && depth < DEPTH_MAX) {
            size_t length = strcspn(name, "(: \t\r\n\\");
            char *qualified = qualify(depth ? &file->scopes.items[open[depth - 1]] : NULL, name, length);
            open[depth++] = file->scopes.count;
            *VECTOR_PUSH(&file->scopes) = (struct scope){
                .first_line = decorator_line ?: first_line,
                .body_line = body_line,
                .end_line = UINT32_MAX,
                .indent = indent,
                .is_class = class != NULL,
                .qualified = qualified,
                .name = qualified + strlen(qualified) - length,
            };
            *bytes += 2 * sizeof(struct scope) + strlen(qualified);
        }
        decorator_line = *text == '@' ? decorator_line ?: first_line : 0;
    }
}

static struct source_file *read_source(const char *path, size_t size, size_t *bytes)
{
    struct source_file *file = heap_zeroed(1, sizeof *file);
    int fd = file_open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    if (fd >= 0) {
        AUTO_FREE char *text = heap_zeroed(size + 1, 1);
        if (file_read(fd, text, size) > 0)
            find_scopes(file, text, bytes);
        file_close(fd);
    }
    *bytes += 2 * sizeof(struct scope);
    return file;
}

static const struct source_file *find_source(struct source_files *sources, pid_t pid, const char *name)
{
    char path[PATH_MAX];
    struct stat status;
    if (name[0] == '<' || file_path(path, "/proc/%d/%s/%s", pid, name[0] == '/' ? "root" : "cwd", name) < 0 ||
        stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > FILE_BYTES_MAX)
        return NULL;
    uint64_t identity[] = {status.st_dev, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    if (sources->bytes > KEPT_BYTES_MAX)
        source_files_free(sources);
    struct source_file **file =
        VECTOR_AT(&sources->files, map_number(&sources->index, hash_bytes(identity, sizeof identity)));
    if (!*file)
        *file = read_source(path, (size_t)status.st_size, &sources->bytes);
    return *file;
}

char *source_qualified_name(struct source_files *sources, pid_t pid, const char *file, uint32_t first_line,
                            const char *name)
{
    const struct source_file *source = find_source(sources, pid, file);
    const struct scope *outer = NULL;
    if (!source)
        return NULL;
    VECTOR_EACH(scope, &source->scopes) {
        if (scope->first_line == first_line && strcmp(scope->name, name) == 0)
            return heap_copy(scope->qualified, strlen(scope->qualified));
        if (scope->body_line <= first_line && first_line < scope->end_line)
            outer = scope;
    }
    /* A lambda or a comprehension. */
    return name[0] == '<' ? qualify(outer, name, strlen(name)) : NULL;
}

void source_files_free(struct source_files *sources)
{
    VECTOR_EACH(file, &sources->files) {
        VECTOR_EACH(scope, &(*file)->scopes)
            free(scope->qualified);
        free((*file)->scopes.items);
        free(*file);
    }
    free(sources->files.items);
    map_free(&sources->index);
    *sources = (struct source_files){0};
}
