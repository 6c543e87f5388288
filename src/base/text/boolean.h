/* The words that turn an option on or off, in a variable or a file. */
#ifndef ERGON_BASE_TEXT_BOOLEAN_H
#define ERGON_BASE_TEXT_BOOLEAN_H

#include <stdbool.h>

/* Takes 1, true, yes or on, and 0, false, no or off, in any case. Returns false for any other text. */
bool boolean_parse(const char *text, bool *is_on);

/* A variable that is unset or empty is off. For any other word it prints an error, and returns false. */
bool boolean_read_variable(const char *name, bool *is_on);

/* For the measured program, which nothing may stop: after the error, a wrong word is off. */
bool boolean_variable_is_on(const char *name);

#endif
