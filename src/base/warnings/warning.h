/* A warning is a row of table.h with the values of its fields.
 *
 * It is held as one C string: its words, with marks that give the code and delimit each field. So it can be
 * kept wherever text can, and a reader needs no table to decode it. Text without marks is a warning too, with
 * no code. docs/warnings.md describes the marks. Nothing here allocates. */
#ifndef ERGON_BASE_WARNINGS_WARNING_H
#define ERGON_BASE_WARNINGS_WARNING_H

#include <stdarg.h>
#include <stdbool.h>

#include "base/util.h"

/* Room for any warning that is raised inside the measured program. */
#define WARNING_SIZE 2048

enum warning_mark {
    MARK_CODE = '[',
    MARK_CONTEXT = '(',
    MARK_TEXT = '{',
    MARK_NUMBER = '#',
    MARK_END = '}', /* of a field */
};

/* `row` is a WARN_ constant, and the arguments are those of its wording; or it is "%s", to copy a warning.
 * What does not fit is cut off. */
void warning_format(char *out, size_t size, const char *row, ...) PRINTF_LIKE(3);
void warning_vformat(char *out, size_t size, const char *row, va_list arguments);

/* For a row that has no arguments. Returns `out`. */
char *warning_of(char out[WARNING_SIZE], const char *row);

bool warning_has_marks(const char *warning);

/* Whether it was made from `row`, or holds a warning that was. */
bool warning_is(const char *warning, const char *row);

/* Each writes words without marks, and returns `out`, which may be `warning` itself. A field that the warning
 * lacks is empty. */
char *warning_text(char *out, size_t size, const char *warning);
char *warning_field(char *out, size_t size, const char *warning, const char *name);

/* Writes its words to standard error. */
void warning_log(const char *warning);

/* If set, it is given those warnings instead. */
extern void (*warning_listener)(const char *warning);

/* Does so with a new one. */
void warning_print(const char *row, ...) PRINTF_LIKE(1);

/* A row's identifier, such as TOO_DEEP, gives its code, too-deep. */
static inline char warning_code_letter(char letter)
{
    return (char)(letter == '_' ? '-' : letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
}

/* For a wording such as "{times:%lu} time%s". */
static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* A code, a context or the start of a field. */
struct warning_part {
    enum warning_mark mark;
    char name[64];
    const char *start; /* of its mark */
    const char *rest;  /* of the warning; for a field, warning_part_text() reads it */
};

/* Steps through the parts, in order. Zero `part` to start. */
bool warning_next_part(const char *warning, struct warning_part *part);
char *warning_part_text(char *out, size_t size, const struct warning_part *part);

#endif
