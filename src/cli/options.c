#include "cli/options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/heap.h"
#include "base/log.h"
#include "base/suggest.h"

#define FIRST_LONG_CODE 256
#define HELP_COLUMN 26

static void print_option(const struct option_spec *option)
{
    int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
    width += printf("--%s %s", option->name, option->argument ? option->argument : "");
    if (width >= HELP_COLUMN) {
        putchar('\n');
        width = 0;
    }
    for (const char *line = option->help; *line; width = 0) {
        int length = (int)strcspn(line, "\n");
        printf("%*s%.*s\n", HELP_COLUMN - width, "", length, line);
        line += length + (line[length] == '\n');
    }
}

static void print_help(const struct command_spec *command)
{
    printf("Usage: ergon %s %s\n\n%s\n\nOptions:\n", command->name, command->usage, command->description);
    for (size_t i = 0; i < command->option_count; i++)
        print_option(&command->options[i]);
    print_option(&(struct option_spec){"help", 'h', NULL, "print this help"});
    printf("\nExamples:\n%s\n", command->examples);
}

static void complain(const struct command_spec *command, int code, const char *word)
{
    if (code == ':') {
        log_message("%s needs a value; see 'ergon %s --help'", word, command->name);
        return;
    }
    if (optopt >= FIRST_LONG_CODE) {
        log_message("--%s takes no value", command->options[optopt - FIRST_LONG_CODE].name);
        return;
    }
    if (optopt) {
        log_message("unknown option -%c; see 'ergon %s --help'", optopt, command->name);
        return;
    }
    char *typed = heap_copy(word + 2, strcspn(word + 2, "="));
    struct suggestion suggestion = {.typed = typed};
    for (size_t i = 0; i < command->option_count; i++)
        suggest_offer(&suggestion, command->options[i].name);
    if (suggestion.nearest[0])
        log_message("unknown option --%s; did you mean --%s?", typed, suggestion.nearest);
    else
        log_message("unknown option --%s; see 'ergon %s --help'", typed, command->name);
    free(typed);
}

static size_t option_index(const struct command_spec *command, int code)
{
    if (code >= FIRST_LONG_CODE)
        return (size_t)(code - FIRST_LONG_CODE);
    size_t index = 0;
    while (command->options[index].letter != code)
        index++;
    return index;
}

/* getopt takes any unique prefix, which a later option could make ambiguous and so break a script. */
static const char *abbreviation(const struct option_spec *option, char **argv)
{
    const char *word = argv[optind - (optarg && optarg == argv[optind - 1] ? 2 : 1)];
    return strcspn(word + 2, "=") == strlen(option->name) ? NULL : word;
}

static int take_all(const struct command_spec *command, int argc, char **argv, const char *letters,
                    const struct option *longs, void *settings)
{
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, letters, longs, NULL)) != -1;) {
        if (code == 'h') {
            print_help(command);
            return OPTIONS_HELPED;
        }
        if (code == '?' || code == ':') {
            complain(command, code, argv[optind - 1]);
            return OPTIONS_BAD;
        }
        size_t index = option_index(command, code);
        const char *word = code >= FIRST_LONG_CODE ? abbreviation(&command->options[index], argv) : NULL;
        if (word) {
            log_message("unknown option %s; did you mean --%s?", word, command->options[index].name);
            return OPTIONS_BAD;
        }
        if (!command->take(settings, index, optarg))
            return OPTIONS_BAD;
    }
    return optind;
}

int options_parse(const struct command_spec *command, int argc, char **argv, void *settings)
{
    struct option *longs = heap_zeroed(command->option_count + 2, sizeof *longs);
    char *letters = heap_format("%s:h", command->stop_at_operand ? "+" : "");
    for (size_t i = 0; i < command->option_count; i++) {
        const struct option_spec *option = &command->options[i];
        longs[i] = (struct option){option->name, option->argument != NULL, NULL, FIRST_LONG_CODE + (int)i};
        heap_append(&letters, "", (char[]){option->letter, option->argument ? ':' : '\0', '\0'});
    }
    longs[command->option_count] = (struct option){"help", no_argument, NULL, 'h'};

    int result = take_all(command, argc, argv, letters, longs, settings);
    free(letters);
    free(longs);
    return result;
}

char *options_list_choices(const char *const *choices)
{
    char *allowed = NULL;
    for (int i = 0; choices[i]; i++)
        heap_append(&allowed, choices[i + 1] ? ", " : " or ", choices[i]);
    return allowed;
}

int options_choose(const char *option, const char *value, const char *const *choices)
{
    for (int i = 0; choices[i]; i++)
        if (strcmp(choices[i], value) == 0)
            return i;
    char *allowed = options_list_choices(choices);
    log_message("%s cannot be '%s'; it takes %s", option, value, allowed);
    free(allowed);
    return -1;
}
