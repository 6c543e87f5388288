/* Warnings in the ergon command. A list of them is a string_set, which holds each once. Not for libergon. */
#ifndef ERGON_BASE_WARNINGS_LIST_H
#define ERGON_BASE_WARNINGS_LIST_H

#include "base/containers/map.h"
#include "base/warnings/warning.h"

/* `row` is a WARN_ constant of codes.h, and the arguments are those of its wording. `warnings` may be NULL.
 */
void warnings_add(struct string_set *warnings, const char *row, ...) PRINTF_LIKE(2);

/* Each returns a string for free(): a warning, or a warning's words. */
char *warning_new(const char *row, ...) PRINTF_LIKE(1);
char *warning_vnew(const char *row, va_list arguments);
char *warning_words(const char *warning);

/* Turns a warning into its words, in place, and returns it. */
char *warning_to_words(char *warning);

/* Writes the words of each to standard error. */
void warnings_log(const struct string_set *warnings);

#endif
