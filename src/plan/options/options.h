/* A subcommand's command line, parsed by its table of options, with --help and suggestions for typos. */
#ifndef ERGON_PLAN_OPTIONS_OPTIONS_H
#define ERGON_PLAN_OPTIONS_OPTIONS_H

#include <stdio.h>

#include "base/containers/heap.h"
#include "plan/option_spec.h"

#define EXIT_ERROR 2

struct typed_option {
    const struct option_spec *option;
    const char *text; /* "1" for a switch */
};

struct command_line {
    char **words;                      /* the subcommand's name, its options and its operands */
    VECTOR(struct typed_option) typed; /* in the order given */
    char **operands;                   /* ends with NULL */
    int operand_count;
};

struct command_spec {
    const char *name;
    const char *summary; /* its line in `ergon --help` */
    const char *usage;   /* what follows "ergon NAME" */
    const char *description;
    const char *examples;
    const struct option_spec *options; /* ends with {0}; or NULL */
    struct option_spec operands;       /* its type and choices, for completion */
    int refusal_status;                /* for a bad command line, if not EXIT_ERROR */

    /* `settings` starts zeroed, and then takes the presets and the options. Returns the exit status. */
    size_t settings_size;
    int (*run)(void *settings, const struct command_line *line);
    void (*release)(void *settings); /* or NULL; it is called even if `run` is not */
};

/* Parses `argv`, which starts with the subcommand's name, and runs it. Returns the exit status. */
int options_run(const struct command_spec *command, int argc, char **argv);

/* Returns the text that was last typed for the option `name`, or NULL. */
const char *options_typed(const struct command_line *line, const char *name);

/* Returns the typed options as a shell would take them again, each after a space, for free(). `left_out` has
 * names without their dashes, and ends with NULL. */
char *options_repeat(const struct command_line *line, const char *const *left_out);

void options_print_help(const struct command_spec *command);

/* Returns the option's help with its choices and preset, for free(). */
char *options_describe(const struct option_spec *option);

/* Prints its lines of the help. The man pages are made from these: see man/commands.awk. */
void options_print(FILE *stream, const struct option_spec *option);

/* Every command has it, beside those of its table. */
extern const struct option_spec options_help;

struct option_row {
    const struct option_spec *option;
    size_t offset; /* of its table's settings in the command's */
    bool is_parsed;
};

/* A command's rows, with those of included tables in their place, and then options_help. */
typedef VECTOR(struct option_row) option_rows;

/* The caller frees its items. */
option_rows options_rows(const struct command_spec *command);

#endif
