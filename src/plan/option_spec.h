/* One row of a table of options, and how its text becomes a value. Nothing here allocates, since libergon
 * reads its variables through these rows too. */
#ifndef ERGON_PLAN_OPTION_SPEC_H
#define ERGON_PLAN_OPTION_SPEC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/text.h"

/* It decides how a value is parsed, what a shell offers for it, and how an input file may write it. */
enum value_type {
    VALUE_SWITCH,     /* bool; it takes no value on a command line */
    VALUE_NUMBER,     /* a whole number from `least` to `most`, in an unsigned field of any width */
    VALUE_DECIMAL,    /* a number that may have a fraction, times `unit` */
    VALUE_TIME,       /* ns, written as 1.5s or 200us; with a `unit`, the suffix may be left out */
    VALUE_SIZE,       /* bytes, written as 512K or 1.5G */
    VALUE_CHOICE,     /* the index of one of its choices */
    VALUE_RANKS,      /* struct range_list */
    VALUE_ITERATIONS, /* the same */
    VALUE_FILTER,     /* a `const struct filter *`, which options_run() frees */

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

/* What libergon does with a recording option's variable under ERGON=1, where nothing may stop the program. */
enum in_library {
    LIBRARY_READS,    /* after a wrong value it records time only */
    LIBRARY_FORGIVES, /* after a wrong value it takes the default, as for every switch */
    LIBRARY_IGNORES,
    LIBRARY_OBJECTS, /* it says that it ignores it */
};

#define OPTION_CAUSE_SIZE 512
#define OPTION_ERROR_SIZE 1024

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): rows give the first fields by position */
struct option_spec {
    const char *name;     /* without the dashes */
    char letter;          /* or 0 */
    const char *argument; /* its name in the help; NULL for a switch */
    const char *help;     /* --help wraps it, and adds the choices of a VALUE_CHOICE and the preset */
    enum value_type type;
    size_t offset; /* of its field in the settings: see OPTION_FIELD */
    size_t size;

    const char *preset; /* the default, as a user would write it */
    uint64_t least;
    uint64_t most; /* 0: as much as the field holds */
    uint64_t unit;
    const char *wanted; /* what a number must be, for the error: "a size from 4K" */
    bool may_be_empty;
    bool is_value_optional; /* the bare flag means the preset, so a value must follow an = */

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

    /* The rest is for the recording options of option_table.def. */
    const char *variable;
    const char *keys[2];     /* its other names in an input file, such as rocprofv3's */
    const char *not_in_file; /* why an input file may not give it */
    const char *joined_by;   /* between the values of a repeated flag; otherwise the last one counts */
    const char *if_unset;    /* what --dry-run shows for an empty field; otherwise nothing */
    unsigned implies;        /* the OPTION_ID of a switch that it turns on, unless that is set as directly */
    unsigned part_of;        /* the same, but its variable waits until something else turns the switch on */
    unsigned turns_off;      /* for a switch: the OPTION_ID of an option that it sets to off, likewise */
    enum in_library in_library;
    bool is_per_run;      /* the jobs of an input file cannot differ in it */
    bool needs_archiver;  /* so --no-archive refuses it, or overrides it */
    bool needs_command;   /* it acts inside the program, so --pid refuses it, and overrides its variable */
    bool is_unlisted;     /* --dry-run leaves it out, or has its own line for it */
    bool has_fixed_place; /* in the plan's text, from the first release; any other travels by name */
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

/* Whether its field is a number or a bool. */
static inline bool option_is_number(const struct option_spec *option)
{
    return option->type <= VALUE_CHOICE;
}

static inline uint64_t option_most(const struct option_spec *option)
{
    return option->most ? option->most : UINT64_MAX >> (64 - 8 * option->size);
}

uint64_t option_load_number(const struct option_spec *option, const void *field);
void option_store_number(const struct option_spec *option, void *field, uint64_t number);

/* Whether its field is an array that holds its text. */
static inline bool option_copies_text(const struct option_spec *option)
{
    return option->type >= VALUE_TEXT && option->size > sizeof(uint64_t);
}

/* For a row's own parser: fills in `cause`, which follows "--NAME cannot be 'TEXT'; ". Returns false. */
#define option_refuse(cause, ...) text_fail(cause, OPTION_CAUSE_SIZE, __VA_ARGS__)

/* The parser of the row's type, for a row's own parser to build on. */
bool option_parse(const struct option_spec *option, const char *text, void *field, char *cause);

/* Parses `text` into the row's field of `settings`, which may keep pointing to it. Returns false with a whole
 * message in `error`. */
bool option_set(const struct option_spec *option, const char *text, void *settings,
                char error[OPTION_ERROR_SIZE]);

#endif
