#include "plan/options/options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/containers/heap.h"
#include "base/log.h"
#include "base/text/suggest.h"
#include "plan/options/complete.h"

#define FIRST_LONG_CODE 256
#define HELP_COLUMN 26

const struct option_spec options_help = {"help", 'h', NULL, "print this help"};

void options_print(FILE *stream, const struct option_spec *option)
{
    int width = option->letter ? fprintf(stream, "  -%c, ", option->letter) : fprintf(stream, "      ");
    width += fprintf(stream, "--%s%s%s", option->name, option->argument ? " " : "",
                     option->argument ? option->argument : "");
    if (width + 2 > HELP_COLUMN) {
        fputc('\n', stream);
        width = 0;
    }
    for (const char *line = option->help; *line; width = 0) {
        int length = (int)strcspn(line, "\n");
        fprintf(stream, "%*s%.*s\n", HELP_COLUMN - width, "", length, line);
        line += length + (line[length] == '\n');
    }
}

static void print_help(const struct command_spec *command)
{
    printf("Usage: ergon %s %s\n\n%s\n\nOptions:\n", command->name, command->usage, command->description);
    for (size_t i = 0; i < command->option_count; i++)
        options_print(stdout, &command->options[i]);
    options_print(stdout, &options_help);
    printf("\nExamples:\n%s\n", command->examples);
}

/* Returns the option that has `word` among its choices, as --format has json; or NULL. */
static const struct option_spec *find_by_choice(const struct command_spec *command, const char *word)
{
    for (size_t i = 0; command->values && i < command->option_count; i++) {
        const struct value_spec *value = &command->values[i];
        for (size_t j = 0; value->choices && value->choices[j]; j++)
            if (strcmp(value->choices[j], word) == 0)
                return &command->options[i];
        for (size_t j = 0; value->choice && value->choice(j); j++)
            if (strcmp(value->choice(j), word) == 0)
                return &command->options[i];
    }
    return NULL;
}

/* Returns whether `word`, with its one or two dashes, is near enough to an option to say so. */
static bool suggest_option(const struct command_spec *command, const char *word)
{
    char *typed = heap_copy(word, strcspn(word, "="));
    struct suggestion suggestion = {.typed = typed + 1 + (typed[1] == '-')};
    for (size_t i = 0; i < command->option_count; i++)
        suggest_offer_in_full(&suggestion, command->options[i].name);
    suggest_offer_in_full(&suggestion, options_help.name);
    const struct option_spec *chooser = find_by_choice(command, suggestion.typed);
    if (chooser)
        log_message("unknown option %s; did you mean --%s %s?", typed, chooser->name, suggestion.typed);
    else if (suggestion.nearest[0])
        log_message("unknown option %s; did you mean --%s?", typed, suggestion.nearest);
    free(typed);
    return chooser || suggestion.nearest[0];
}

static void complain(const struct command_spec *command, int code, char **argv)
{
    const char *word = argv[optind - 1];
    if (code == ':') {
        log_message("%s needs a value; see 'ergon %s --help'", word, command->name);
    } else if (optopt >= FIRST_LONG_CODE || optopt == options_help.letter) {
        log_message("%.*s takes no value", (int)strcspn(word, "="), word);
    } else if (optopt) {
        /* getopt stays on a word until its last letter, as in -format. */
        const char *rest = argv[optind];
        if (!rest || rest[0] != '-' || rest[1] != optopt || !rest[2] || !suggest_option(command, rest))
            log_message("unknown option -%c; see 'ergon %s --help'", optopt, command->name);
    } else if (!suggest_option(command, word)) {
        log_message("unknown option %.*s; see 'ergon %s --help'", (int)strcspn(word, "="), word,
                    command->name);
    }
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
        if (code == options_help.letter) {
            print_help(command);
            return OPTIONS_HELPED;
        }
        if (code == '?' || code == ':') {
            complain(command, code, argv);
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
    if (argc > 2 && strcmp(argv[1], COMPLETE_OPTION) == 0) {
        complete_arguments(command, argc - 2, argv + 2);
        return OPTIONS_HELPED;
    }
    struct option *longs = heap_zeroed(command->option_count + 2, sizeof *longs);
    char *letters = heap_format("%s:h", command->operands.kind == VALUE_COMMAND ? "+" : "");
    for (size_t i = 0; i < command->option_count; i++) {
        const struct option_spec *option = &command->options[i];
        longs[i] = (struct option){option->name, option->argument != NULL, NULL, FIRST_LONG_CODE + (int)i};
        heap_append(&letters, "", (char[]){option->letter, option->argument ? ':' : '\0', '\0'});
    }
    longs[command->option_count] = (struct option){options_help.name, no_argument, NULL, options_help.letter};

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
    struct suggestion suggestion = {.typed = value};
    for (int i = 0; choices[i]; i++) {
        if (strcmp(choices[i], value) == 0)
            return i;
        suggest_offer_in_full(&suggestion, choices[i]);
    }
    char *allowed = options_list_choices(choices);
    if (suggestion.nearest[0])
        log_message("%s cannot be '%s'; it takes %s; did you mean '%s'?", option, value, allowed,
                    suggestion.nearest);
    else
        log_message("%s cannot be '%s'; it takes %s", option, value, allowed);
    free(allowed);
    return -1;
}
