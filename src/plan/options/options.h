/* Table-driven command-line options, with --help and suggestions for typos. */
#ifndef ERGON_PLAN_OPTIONS_OPTIONS_H
#define ERGON_PLAN_OPTIONS_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

struct option_spec {
    const char *name;     /* without the dashes */
    char letter;          /* or 0 */
    const char *argument; /* its name in the help, or NULL for a switch */
    const char *help;     /* may have several lines */
};

enum value_kind {
    VALUE_WORD, /* one of its choices, if it has any */
    VALUE_LIST, /* several of them, joined by commas */
    VALUE_EVENTS,
    VALUE_FILE,
    VALUE_DIRECTORY,
    VALUE_RUN,
    VALUE_COMMAND,
};

/* What a shell offers for an option's value, or for an operand. */
struct value_spec {
    enum value_kind kind;
    const char *const *choices;          /* ends with NULL */
    const char *(*choice)(size_t index); /* for those of another table; NULL after the last */
};

struct command_spec {
    const char *name;
    const char *usage; /* what follows "ergon NAME" */
    const char *description;
    const char *examples;
    const struct option_spec *options;
    size_t option_count;
    const struct value_spec *values; /* one for each option, or NULL */
    struct value_spec operands;      /* options after a VALUE_COMMAND are not ergon's */

    /* Takes the option at `index` in the table. Returns false, having said why, to refuse it. */
    bool (*take)(void *settings, size_t index, const char *value);
};

/* Every command has it, beside those of its table. */
extern const struct option_spec options_help;

#define OPTIONS_BAD (-1)
#define OPTIONS_HELPED (-2)

/* Returns the index in `argv` of the first operand, having moved the options before the operands; or
 * OPTIONS_HELPED after printing the help or completions; or OPTIONS_BAD after printing what is wrong. */
int options_parse(const struct command_spec *command, int argc, char **argv, void *settings);

/* Prints its lines of the help. The man pages are made from these: see man/commands.awk. */
void options_print(FILE *stream, const struct option_spec *option);

/* Returns "a, b or c", for free(). `choices` ends with NULL. */
char *options_list_choices(const char *const *choices);

/* Returns the index of `value` in `choices`, which ends with NULL, or says what is allowed and returns -1. */
int options_choose(const char *option, const char *value, const char *const *choices);

#endif
