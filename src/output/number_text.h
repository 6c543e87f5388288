/* Numbers as text. A large report has millions, and printf() would take most of its time. */
#ifndef ERGON_OUTPUT_NUMBER_TEXT_H
#define ERGON_OUTPUT_NUMBER_TEXT_H

#include <stddef.h>
#include <stdint.h>

#define NUMBER_SIZE 32

/* Writes a number that is in steps of 10^-decimals, exactly, somewhere in `room`. */
const char *number_text(char room[NUMBER_SIZE], uint64_t number, uint32_t decimals);

/* Writes what "%.*f" gives, and returns its end. `size` is at least 16. */
char *decimal_text(char *text, size_t size, double value, int decimals);

#endif
