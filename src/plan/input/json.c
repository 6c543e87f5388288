/* JSON, with comments. Jansson keeps no positions, but it keeps the order of keys: so its tree is walked in
 * step with the text, which gives each value its line. */
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "plan/input/backslash.h"
#include "plan/input/document.h"

#define SPACE " \t\n"

struct cursor {
    const char *next;
    unsigned line;
};

/* Returns 0 where no comment starts, or where one never ends. */
static size_t comment_length(const char *text)
{
    if (text[0] == '#' || (text[0] == '/' && text[1] == '/'))
        return strcspn(text, "\n");
    if (text[0] != '/' || text[1] != '*')
        return 0;
    for (const char *star = text + 2; (star = strchr(star, '*')); star++)
        if (star[1] == '/')
            return (size_t)(star + 2 - text);
    return 0;
}

static size_t token_length(const char *text)
{
    if (text[0] != '"')
        return max_u64(strcspn(text, SPACE "[]{},:\"#/"), 1);
    size_t length = 1;
    while (text[length] && text[length] != '"' && text[length] != '\n')
        length += text[length] == '\\' ? 2 : 1;
    return length + (text[length] == '"');
}

static const char *skip_comments(const char *text)
{
    text += strspn(text, SPACE);
    for (size_t length; (length = comment_length(text));)
        text += length + strspn(text + length, SPACE);
    return text;
}

bool document_looks_like_json(const char *text)
{
    text = skip_comments(text);
    return text[0] == '{' && skip_comments(text + 1)[0] == '"';
}

/* Blanks the comments, and applies the limits before Jansson spends any memory. */
static bool prepare(const struct document *document, char *text)
{
    unsigned line = 1;
    unsigned comma_line = 0;
    size_t depth = 0;
    size_t values = 0;
    while (*text) {
        for (size_t i = comment_length(text); i--;)
            text[i] = text[i] == '\n' ? '\n' : ' ';
        if (*text == ' ' || *text == '\t' || *text == '\n') {
            line += *text++ == '\n';
            continue;
        }
        if (text[0] == '/' && text[1] == '*')
            return document_fail(document, line, "this comment never ends; close it with */");
        bool closes = *text == ']' || *text == '}';
        if (closes && comma_line)
            return document_fail(document, comma_line, "JSON allows no comma before '%c'; remove it", *text);
        comma_line = *text == ',' ? line : 0;
        depth = excess(depth + (*text == '[' || *text == '{'), closes);
        values += !closes && *text != ',' && *text != ':';
        if (!document_within_limits(document, line, depth, values))
            return false;
        text += token_length(text);
    }
    return true;
}

/* Adds the next key or value of the text, which is known to be valid. `string` is its decoded form. */
static struct element *take(struct document *document, struct cursor *cursor, enum element_kind kind,
                            const char *string)
{
    for (; *cursor->next && strchr(SPACE ",:]}", *cursor->next); cursor->next++)
        cursor->line += *cursor->next == '\n';
    size_t length = token_length(cursor->next);
    struct element *element = string ? document_add(document, kind, cursor->line, string, strlen(string))
                                     : document_add(document, kind, cursor->line, cursor->next, length);
    backslash_restore(element->text);
    cursor->next += length;
    return element;
}

/* NOLINTNEXTLINE(misc-no-recursion): prepare() has limited the depth */
static struct element *convert(struct document *document, struct cursor *cursor, json_t *value)
{
    if (json_is_string(value))
        return take(document, cursor, ELEMENT_TEXT, json_string_value(value));
    if (json_is_null(value))
        return take(document, cursor, ELEMENT_NULL, "");
    if (!json_is_array(value) && !json_is_object(value))
        return take(document, cursor, ELEMENT_LITERAL, NULL);

    struct element *element = take(document, cursor, json_is_array(value) ? ELEMENT_LIST : ELEMENT_MAP, "");
    for (size_t i = 0; i < json_array_size(value); i++)
        *VECTOR_PUSH(&element->children) = convert(document, cursor, json_array_get(value, i));
    for (void *pair = json_object_iter(value); pair; pair = json_object_iter_next(value, pair)) {
        *VECTOR_PUSH(&element->children) = take(document, cursor, ELEMENT_TEXT, json_object_iter_key(pair));
        *VECTOR_PUSH(&element->children) = convert(document, cursor, json_object_iter_value(pair));
    }
    return element;
}

static struct element *parse(struct document *document, const char *text)
{
    /* As reals, numbers beyond 63 bits are no error. Their digits are taken from the text. */
    json_error_t error;
    json_t *root =
        json_loads(text, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, &error);
    if (!root) {
        backslash_restore(error.text);
        bool has_zero = json_error_code(&error) == json_error_null_character;
        document_fail(document, error.line > 0 ? (unsigned)error.line : 1, "not valid JSON: %s",
                      has_zero ? "a string holds a zero character" : error.text);
        return NULL;
    }
    struct element *element = convert(document, &(struct cursor){text, 1}, root);
    json_decref(root);
    return element;
}

struct element *document_read_json(struct document *document, const char *text)
{
    if (!*skip_comments(text))
        return document_add(document, ELEMENT_NULL, 1, "", 0);
    char *hidden = backslash_hide(text, false);
    struct element *root = prepare(document, hidden) ? parse(document, hidden) : NULL;
    free(hidden);
    return root;
}
