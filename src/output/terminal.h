/* What a stream can show, and text cut to fit it. */
#ifndef ERGON_OUTPUT_TERMINAL_H
#define ERGON_OUTPUT_TERMINAL_H

#include <limits.h>
#include <stdint.h>
#include <stdio.h>

#define TERMINAL_UNLIMITED INT_MAX

struct terminal {
    FILE *stream;
    int width;        /* COLUMNS, else the terminal's own, else TERMINAL_UNLIMITED */
    const char *bold; /* these three are empty without colour */
    const char *dim;
    const char *plain;
};

struct terminal terminal_of(FILE *stream);

/* The columns that valid UTF-8 takes up. */
int terminal_text_width(const char *text);

/* Returns, for free(), `text` escaped, and with its middle left out if it is wider than `width`. */
char *terminal_fit(const char *text, int width);

/* Prints `text`, escaped, in lines that break between words. Later lines are indented by `indent`. */
void terminal_wrap(const struct terminal *terminal, const char *text, int indent);

/* The same in a style, which may be empty. It frees `text`. */
void terminal_say(const struct terminal *terminal, const char *style, char *text);

#define READABLE_SIZE 24

/* Three significant digits and a unit: "1.23 ms", "45.6 M". Counts below 100,000 stay whole. */
void readable_time(char text[READABLE_SIZE], double ns);
void readable_count(char text[READABLE_SIZE], uint64_t count);

/* Every digit, and some decimals if it is a small mean. */
void readable_calls(char text[READABLE_SIZE], double count);

/* Three digits, with a decimal prefix before `unit`: "12.3 mJ", "4.50 GB/s". */
void readable_quantity(char text[READABLE_SIZE], double value, const char *unit);

#endif
