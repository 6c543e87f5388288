/* One row of a table of options, and how its text becomes a value. Nothing here allocates, since libergon
 * reads its variables through these rows too. */
#ifndef ERGON_PLAN_OPTION_SPEC_H
#define ERGON_PLAN_OPTION_SPEC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/util.h"

/* It decides how a value is parsed, what a shell offers for it, and how an input file may write it. */
enum value_type {
    VALUE_SWITCH,  /* bool; it takes no value on a command line */
    VALUE_NUMBER,  /* a whole number from `least` to `most`, in an unsigned field of any width */
    VALUE_DECIMAL, /* a number that may have a fraction, times `unit` */
    VALUE_TIME,    /* ns, written as 1.5s or 200us; with a `unit`, the suffix may be left out */
    VALUE_SIZE,    /* bytes, written as 512K or 1.5G */
    VALUE_CHOICE,  /* the index of one of its choices */
    VALUE_RANKS,   /* struct rank_list */
    VALUE_FILTER,  /* a `const struct filter *`, which options_run() frees */

    /* The rest are text. The field is a `const char *`, or an array that takes a copy. */
    VALUE_TEXT,
    VALUE_PATTERN, /* a regular expression that compiles */
    VALUE_LIST,    /* words joined by commas */
    VALUE_EVENTS,
    VALUE_FILE,
    VALUE_DIRECTORY,
    VALUE_RUN,
    VALUE_COMMAND, /* for operands only: the options that follow it are not ergon's */
};

#define OPTION_CAUSE_SIZE 512
#define OPTION_ERROR_SIZE 1024

struct option_spec {
    const char *name;     /* without the dashes */
    char letter;          /* or 0 */
    const char *argument; /* its name in the help; NULL for a switch */
    const char *help;     /* --help wraps it, and adds the choices of an VALUE_CHOICE and the preset */
    enum value_type type;
    size_t offset; /* of its field in the settings: see OPTION_FIELD */
    size_t size;

    const char *preset; /* the default, as a user would write it */
    uint64_t least;
    uint64_t most; /* 0: as much as the field holds */
    uint64_t unit;
    const char *wanted; /* what a number must be, for the error: "a size from 4K" */
    bool may_be_empty;

    /* The words that it takes, or that a shell offers for text: see OPTION_CHOICES. */
    const char *const *choices;
    size_t choice_stride;
    const char *const *choice_help;      /* another column of that table, for a line of help each */
    const char *(*choice)(size_t index); /* for words that are in no one table; NULL after the last */

    /* In place of the type's parser. A row with no field gets the whole settings. */
    bool (*parse)(const struct option_spec *option, const char *text, void *field, char *cause);

    /* A row with only this and a field stands for the rows of another table, whose settings that field is.
     * Without a field their values are not parsed, but left in struct command_line. */
    const struct option_spec *include;
};

#define OPTION_FIELD(settings, member)                                                                       \
    .offset = offsetof(settings, member), .size = sizeof(__typeof__(((settings *)0)->member))

/* From an array of words, or from a `column` of an array of structs. Either ends with a NULL word. */
#define OPTION_CHOICES(words) .choices = (words), .choice_stride = sizeof(char *)
#define OPTION_CHOICES_IN(table, column) .choices = &(table)[0].column, .choice_stride = sizeof((table)[0])

/* Returns NULL after the last. */
const char *option_choice(const struct option_spec *option, size_t index);

/* Returns the index of the choice `text`, or -1 with the choices and the nearest in `cause`. */
int option_choose(const struct option_spec *option, const char *text, char *cause);

/* Writes "a, b or c", with " (default)" after the preset if `marks_preset`. */
void option_list_choices(const struct option_spec *option, bool marks_preset, char list[OPTION_CAUSE_SIZE]);

/* For a row's own parser: fills in `cause`, which follows "--NAME cannot be 'TEXT'; ". Returns false. */
bool option_refuse(char *cause, const char *format, ...) PRINTF_LIKE(2);

/* The parser of the row's type, for a row's own parser to build on. */
bool option_parse(const struct option_spec *option, const char *text, void *field, char *cause);

/* Parses `text` into the row's field of `settings`, which may keep pointing to it. Returns false with a whole
 * message in `error`. */
bool option_set(const struct option_spec *option, const char *text, void *settings,
                char error[OPTION_ERROR_SIZE]);

#endif
