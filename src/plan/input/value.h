/* Turns a key's value into the text that its option takes, checking it while its line is known. */
#ifndef ERGON_PLAN_INPUT_VALUE_H
#define ERGON_PLAN_INPUT_VALUE_H

#include "plan/input/document.h"
#include "plan/input/input.h"

struct value {
    const struct document *document;
    const struct input *input;
    const char *key;
    char *text;    /* the result so far, for free() */
    size_t length; /* of what value_append() has put in it */
};

/* Reads a key with the given key_find(). Like the rest, it returns false having said what is wrong. */
bool value_read(struct value *value, int meaning, const struct element *element);

/* The rest is for value_events.c. */

bool value_read_events(struct value *value, const struct element *element);
bool value_read_groups(struct value *value, const struct element *element);
bool value_read_targeted(struct value *value, const struct element *element, bool for_phases);

/* Prints "FILE:LINE: KEY: MESSAGE". */
bool value_fail(const struct value *value, const struct element *element, const char *format, ...)
    PRINTF_LIKE(3);

/* Checks that `element` is sound text. `wanted` says what the key takes. */
bool value_expect_text(const struct value *value, const struct element *element, const char *wanted);

bool value_append(struct value *value, const struct element *element, const char *separator,
                  const char *more);

/* A single value may stand for a list of one. */
static inline size_t value_item_count(const struct element *element)
{
    return element->kind == ELEMENT_LIST ? element->children.count : 1;
}

static inline const struct element *value_item(const struct element *element, size_t index)
{
    return element->kind == ELEMENT_LIST ? element->children.items[index] : element;
}

#endif
