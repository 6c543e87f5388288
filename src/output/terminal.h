/* What a stream can show, and text cut to fit it. */
#ifndef ERGON_OUTPUT_TERMINAL_H
#define ERGON_OUTPUT_TERMINAL_H

#include <limits.h>
#include <stdio.h>

#include "base/util.h"

#define TERMINAL_UNLIMITED INT_MAX

struct terminal {
    FILE *stream;
    int width;        /* COLUMNS, else the terminal's own, else TERMINAL_UNLIMITED */
    const char *bold; /* these three are empty without colour */
    const char *dim;
    const char *plain;
};

struct terminal terminal_of(FILE *stream);

/* The same for prose, which is wrapped even in a pipe, and needs at least that width. */
struct terminal terminal_for_prose(FILE *stream, int least_width);

/* The columns that valid UTF-8 takes up. */
int terminal_text_width(const char *text);

/* Returns, for free(), `text` escaped, and with its middle left out if it is wider than `width`. */
char *terminal_fit(const char *text, int width);

/* Prints `lead`, which is ASCII, and then `text`, escaped, in lines that break between words and start below
 * its first. `style` may be empty. */
void terminal_wrap(const struct terminal *terminal, const char *style, const char *lead, const char *text);

/* The same with no lead. */
void terminal_say(const struct terminal *terminal, const char *style, const char *format, ...) PRINTF_LIKE(3);

#define READABLE_SIZE 24

/* Three significant digits and a unit: "1.23 ms", "45.6 M". Counts below 100,000 stay whole. */
void readable_time(char text[READABLE_SIZE], double ns);
void readable_count(char text[READABLE_SIZE], uint64_t count);

/* Every digit, and some decimals if it is a small mean. */
void readable_calls(char text[READABLE_SIZE], double count);

/* Three digits, with a decimal prefix before `unit`: "12.3 mJ", "4.50 GB/s". */
void readable_quantity(char text[READABLE_SIZE], double value, const char *unit);

#endif
