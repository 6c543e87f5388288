#include "harness.h"

#include <ftw.h>
#include <jansson.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/containers/heap.h"
#include "base/file.h"

#define PRINTED ".stdout"
#define WORDS_MAX 16

static char scratch[PATH_MAX];
bool shows_libpfm;

void *__real_dlopen(const char *name, int flags);
void *__wrap_dlopen(const char *name, int flags);

void *__wrap_dlopen(const char *name, int flags)
{
    return !shows_libpfm && name && strstr(name, "libpfm") ? NULL : __real_dlopen(name, flags);
}

bool part_next(struct part *rest, struct part *part)
{
    if (!rest->size)
        return false;
    const uint8_t *mark = memmem(rest->data, rest->size, PART_MARK, strlen(PART_MARK));
    *part = (struct part){rest->data, mark ? (size_t)(mark - rest->data) : rest->size};
    size_t used = part->size + (mark ? strlen(PART_MARK) : 0);
    *rest = (struct part){rest->data + used, rest->size - used};
    return true;
}

uint8_t part_take_byte(struct part *part)
{
    if (!part->size)
        return 0;
    part->size--;
    return *part->data++;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    return walk->level ? remove(path) : 0;
}

void scratch_clear(void)
{
    if (!scratch[0]) {
        const char *parent = getenv("TMPDIR");
        file_path(scratch, "%s/ergon-fuzz-XXXXXX", parent ? parent : "/tmp");
        REQUIRE(mkdtemp(scratch) && chdir(scratch) == 0);
    }
    REQUIRE(nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0);
}

void scratch_write(const char *path, const void *data, size_t size)
{
    if (path[0] == '/' || strstr(path, "..") || strlen(path) > NAME_MAX)
        return;
    const char *slash = strrchr(path, '/');
    char *directory = heap_copy(path, slash ? (size_t)(slash - path) : 0);
    FILE *file = !slash || file_make_directories(directory) == 0 ? fopen(path, "we") : NULL;
    free(directory);
    if (!file)
        return;
    REQUIRE(!size || fwrite(data, size, 1, file) == 1);
    REQUIRE(fclose(file) == 0);
}

static void require_json(void)
{
    json_t *document = json_load_file(PRINTED, JSON_DECODE_INT_AS_REAL, NULL);
    REQUIRE(document);
    json_decref(document);
}

int run_subcommand(const struct command_spec *subcommand, const char *line)
{
    char *copy = heap_format("%s", line);
    char *words[WORDS_MAX + 1] = {0};
    int count = 0;
    for (char *rest = copy; rest && count < WORDS_MAX;)
        words[count++] = strsep(&rest, " ");
    REQUIRE(freopen(PRINTED, "we", stdout));
    int status = options_run(subcommand, count, words);
    free(copy);
    REQUIRE(fflush(stdout) == 0 && (status == 0 || status == EXIT_ERROR));
    if (status == 0 && strstr(line, "--format json"))
        require_json();
    return status;
}
