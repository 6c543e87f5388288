/* Splits an event list into its entries, through perf's braces: NAME{a,b}:MODIFIERS. */
#ifndef ERGON_EVENTS_NAMES_LIST_SYNTAX_H
#define ERGON_EVENTS_NAMES_LIST_SYNTAX_H

#include <stdbool.h>
#include <stddef.h>

#define ENTRY_SPACE " \t\r\n"
#define ENTRY_MODIFIERS_SIZE 24

/* Start it with `next` and `end` alone. */
struct entries {
    const char *next; /* NULL after the last */
    const char *end;
    const char *closing; /* the brace that ends the current group, or NULL */
    const char *group_end;
    const char *problem; /* what is wrong with the braces, if that ended the walk */

    /* The current entry. It has no white space around it, and may be empty. */
    const char *text;
    size_t length;
    bool is_in_braces;
    bool opens_braces;
    char modifiers[ENTRY_MODIFIERS_SIZE]; /* of its braces */
};

bool entries_next(struct entries *entries);

/* The bytes of `text` before the first of `separators` that is outside braces and a PMU's slashes. `text` has
 * no leading white space. */
size_t event_entry_length_to(const char *text, const char *separators);

static inline size_t event_entry_length(const char *text)
{
    return event_entry_length_to(text, ",");
}

#endif
