/* JSON with comments. libyaml parses it, once the comments and the spacing that YAML forbids are gone. */
#include <string.h>

#include "plan/input/document.h"

#define SPACE " \t\n"

static char *skip_string(char *text)
{
    for (text++; *text && *text != '"' && *text != '\n'; text++)
        text += text[0] == '\\' && text[1];
    return text + (*text == '"');
}

/* Returns NULL where no comment starts, or where one never ends. */
static const char *comment_end(const char *text)
{
    if (text[0] == '#' || text_starts_with(text, "//"))
        return strchrnul(text, '\n');
    const char *end = text_starts_with(text, "/*") ? strstr(text + 2, "*/") : NULL;
    return end ? end + 2 : NULL;
}

/* Returns a copy for free(), with the same lines. */
static char *as_yaml(const char *json)
{
    char *copy = heap_copy(json, strlen(json));
    char *gap = NULL; /* where the space after a string began */
    for (char *text = copy; *text;) {
        const char *end = comment_end(text);
        if (!end && text_starts_with(text, "/*"))
            break;
        if (end || strchr(SPACE, *text)) {
            for (end = end ? end : text + 1; text < end; text++)
                *text = *text == '\n' ? '\n' : ' ';
            continue;
        }
        bool is_string = *text == '"';
        /* YAML wants a key's colon on the key's line. */
        if (*text == ':' && gap) {
            memmove(gap + 1, gap, (size_t)(text - gap));
            *gap = ':';
        }
        text = is_string ? skip_string(text) : text + 1;
        gap = is_string ? text : NULL;
    }
    return copy;
}

bool document_looks_like_json(const char *text)
{
    AUTO_FREE char *yaml = as_yaml(text);
    const char *start = yaml + strspn(yaml, SPACE);
    return *start == '{' && start[1 + strspn(start + 1, SPACE)] == '"';
}

struct element *document_read_json(struct document *document, const char *text)
{
    AUTO_FREE char *yaml = as_yaml(text);
    return document_parse(document, yaml, true);
}
