/* Numbers as tools and spreadsheets write them, kept in decimal so that no digit is lost. */
#ifndef ERGON_IMPORT_TABLES_NUMBER_H
#define ERGON_IMPORT_TABLES_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

/* digits * 10^exponent */
struct number {
    unsigned __int128 digits;
    int exponent;
    int written_digits; /* from the first that is not 0 */
    bool is_negative;
    bool has_mark; /* a point or a comma, in either role */
};

/* `mark` is the decimal one, '.' or ','. The other, a space or an apostrophe may separate thousands. */
bool number_parse(const char *text, char mark, struct number *number);

/* Whether the text says that there is no value, as N/A does. */
bool number_is_absent(const char *text);

/* Gives it in steps of 10^-decimals, rounded. Returns false if that is too large. */
bool number_scale(const struct number *number, int decimals, uint64_t *value);

bool number_is_whole(const struct number *number);

#endif
