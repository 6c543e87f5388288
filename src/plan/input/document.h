/* An input file as a tree, whatever its format, in which every value knows its line. */
#ifndef ERGON_PLAN_INPUT_DOCUMENT_H
#define ERGON_PLAN_INPUT_DOCUMENT_H

#include <stdbool.h>

#include "base/containers/heap.h"

#define DOCUMENT_DEPTH_MAX 64
#define DOCUMENT_VALUES_MAX 100000

enum element_kind {
    ELEMENT_NULL,
    ELEMENT_TEXT,
    ELEMENT_LITERAL, /* a JSON number, true or false, as it was written */
    ELEMENT_LIST,
    ELEMENT_MAP, /* its children are a key, its value, the next key... */
};

struct element {
    enum element_kind kind;
    unsigned line;
    char *text; /* empty for a list or a map */
    VECTOR(struct element *) children;

    /* YAML only. An anchored element may have several parents. */
    bool anchored;
    unsigned height;
    size_t descendants;
};

struct document {
    const char *path;
    const struct element *root;
    VECTOR(struct element *) elements;
};

/* Reads the file at `document->path`. Here and below, false or NULL comes after saying what is wrong. */
bool document_load(struct document *document);

void document_free(struct document *document);

/* Prints "FILE:LINE: MESSAGE", without the line if it is 0. Returns false. */
bool document_fail(const struct document *document, unsigned line, const char *format, ...) PRINTF_LIKE(3);

/* The rest is for the formats' readers. */

struct element *document_read_json(struct document *document, const char *text);
struct element *document_read_yaml(struct document *document, const char *text);
struct element *document_read_text(struct document *document, const char *text);

/* Parses YAML, or JSON that has no comments. */
struct element *document_parse(struct document *document, const char *text, bool is_json);

/* Whether every line has the form of a `pmc:` file. */
bool document_looks_like_text(const char *text);

/* Whether it begins, after any comments, as only JSON does. */
bool document_looks_like_json(const char *text);

struct element *document_add(struct document *document, enum element_kind kind, unsigned line,
                             const char *text, size_t length);

bool document_within_limits(const struct document *document, unsigned line, size_t depth, size_t values);

/* A pattern such as "\bconv\d+" may stand in double quotes, where JSON and YAML would refuse the \d and turn
 * the \b into a backspace. Such backslashes are hidden from the parser behind this character, which Unicode
 * sets aside for a program's own use, and put back in what it returns. The text must not hold it. */
#define BACKSLASH_STAND_IN 0xfdd0

/* Returns a copy for free(), with the same lines. */
char *backslash_hide(const char *text, bool is_yaml);
void backslash_restore(char *text);

#endif
