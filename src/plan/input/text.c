/* The text format: a job for each `pmc:` line. It is given the shape of the other two. */
#include <string.h>

#include "plan/input/document.h"

#define BLANK " \t"

/* The first rocprof's files have the other three. rocprofv3 passes over them. */
static const char *const keywords[] = {"pmc", "gpu", "kernel", "range"};

struct line {
    bool is_blank;
    const char *keyword; /* NULL if it has none */
    const char *value;
    size_t value_length;
    const char *next;
};

static struct line split_line(const char *text)
{
    const char *end = text + strcspn(text, "\n");
    text += strspn(text, BLANK);
    struct line line = {.is_blank = text == end || *text == '#', .next = end + (*end != '\0')};
    size_t length = strcspn(text, BLANK ":\n");
    const char *colon = text + length + strspn(text + length, BLANK);
    for (size_t i = 0; *colon == ':' && i < ARRAY_SIZE(keywords); i++) {
        if (strlen(keywords[i]) != length || strncasecmp(text, keywords[i], length) != 0)
            continue;
        line.keyword = keywords[i];
        line.value = colon + 1 + strspn(colon + 1, BLANK);
        line.value_length = strcspn(line.value, "#\n");
    }
    return line;
}

bool document_looks_like_text(const char *text)
{
    for (struct line line; *text; text = line.next) {
        line = split_line(text);
        if (!line.is_blank && (!line.keyword || strchr("[\"'", line.value[0])))
            return false;
    }
    return true;
}

static void add_pair(struct document *document, struct element *map, const char *key, struct element *value)
{
    *VECTOR_PUSH(&map->children) = document_add(document, ELEMENT_TEXT, value->line, key, strlen(key));
    *VECTOR_PUSH(&map->children) = value;
}

static bool take_line(struct document *document, struct element *root, struct element *jobs,
                      const struct line *line, unsigned number)
{
    if (!line->keyword)
        return document_fail(document, number,
                             "expected 'pmc:' and the names of counters, or a # comment; if the file is YAML "
                             "or JSON, name it .yaml or .json");
    /* rocprofiler-compute asks for a pass without counters so. */
    bool is_time_only = line->keyword == keywords[0] && !line->value_length;
    struct element *value =
        is_time_only ? document_add(document, ELEMENT_TEXT, number, "time", strlen("time"))
                     : document_add(document, ELEMENT_TEXT, number, line->value, line->value_length);
    struct element *map = root;
    if (line->keyword == keywords[0])
        map = *VECTOR_PUSH(&jobs->children) = document_add(document, ELEMENT_MAP, number, "", 0);
    add_pair(document, map, line->keyword, value);
    return document_within_limits(document, number, 0, document->elements.count);
}

struct element *document_read_text(struct document *document, const char *text)
{
    struct element *root = document_add(document, ELEMENT_MAP, 1, "", 0);
    struct element *jobs = document_add(document, ELEMENT_LIST, 1, "", 0);
    add_pair(document, root, "jobs", jobs);
    unsigned number = 1;
    for (const char *next = text; *next; number++) {
        struct line line = split_line(next);
        if (!line.is_blank && !take_line(document, root, jobs, &line, number))
            return NULL;
        next = line.next;
    }
    return root;
}
