#include "plan/options/options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/text/filter.h"
#include "base/text/suggest.h"

#define FIRST_LONG_CODE 256
#define HELP_COLUMN 26
#define HELP_WIDTH (80 - HELP_COLUMN)

const struct option_spec options_help = {"help", 'h', .help = "print this help"};

/* NOLINTNEXTLINE(misc-no-recursion): no table includes itself */
static void add_rows(option_rows *rows, const struct option_spec *table, size_t offset, bool is_parsed)
{
    for (const struct option_spec *option = table; option && (option->name || option->include); option++) {
        if (option->include)
            add_rows(rows, option->include, offset + option->offset, option->size != 0);
        else
            *VECTOR_PUSH(rows) = (struct option_row){option, offset, is_parsed};
    }
}

option_rows options_rows(const struct command_spec *command)
{
    option_rows rows = {0};
    add_rows(&rows, command->options, 0, true);
    *VECTOR_PUSH(&rows) = (struct option_row){.option = &options_help};
    return rows;
}

char *options_describe(const struct option_spec *option)
{
    char *text = option->help ? heap_format("%s", option->help) : NULL;
    if (option->choice_help) {
        for (size_t i = 0; option_choice(option, i); i++) {
            const char *help = option->choice_help[i * (option->choice_stride / sizeof(char *))];
            heap_append_format(&text, "\n", help ? "%s: %s" : "%s", option_choice(option, i), help);
        }
    } else if (option->type == VALUE_CHOICE || (option->type == VALUE_LIST && option->choices)) {
        char choices[OPTION_CAUSE_SIZE];
        option_list_choices(option, true, choices);
        heap_append(&text, ": ", choices);
    } else if (option->preset) {
        heap_append_format(&text, " ", "(default: %s)", option->preset);
    }
    return text;
}

void options_print(FILE *stream, const struct option_spec *option)
{
    int width = option->letter ? fprintf(stream, "  -%c, ", option->letter) : fprintf(stream, "      ");
    width += fprintf(stream, "--%s", option->name);
    if (option->argument)
        width += fprintf(stream, option->is_value_optional ? "[=%s]" : " %s", option->argument);
    if (width + 2 > HELP_COLUMN) {
        fputc('\n', stream);
        width = 0;
    }
    AUTO_FREE char *text = options_describe(option);
    for (const char *line = text; *line; width = 0) {
        int length = (int)strcspn(line, "\n");
        const char *space = length > HELP_WIDTH ? memrchr(line, ' ', HELP_WIDTH + 1) : NULL;
        length = space ? (int)(space - line) : length;
        fprintf(stream, "%*s%.*s\n", HELP_COLUMN - width, "", length, line);
        line += length + (line[length] != '\0');
    }
}

void options_print_help(const struct command_spec *command)
{
    printf("Usage: ergon %s %s\n\n%s\n\nOptions:\n", command->name, command->usage, command->description);
    option_rows rows = options_rows(command);
    VECTOR_EACH(row, &rows)
        options_print(stdout, row->option);
    free(rows.items);
    printf("\nExamples:\n%s\n", command->examples);
}

struct parser {
    const struct command_spec *command;
    option_rows rows;
    struct command_line line;
    char *settings;
};

/* Returns whether `word`, with its one or two dashes, is near enough to an option to say so. */
static bool suggest_option(const struct parser *parser, const char *word)
{
    AUTO_FREE char *typed = heap_copy(word, strcspn(word, "="));
    struct suggestion suggestion = {.typed = typed + 1 + (typed[1] == '-')};
    const struct option_spec *chooser = NULL; /* as --format is for --json */
    VECTOR_EACH(row, &parser->rows) {
        suggest_offer_in_full(&suggestion, row->option->name);
        for (size_t i = 0; !chooser && option_choice(row->option, i); i++)
            if (strcmp(option_choice(row->option, i), suggestion.typed) == 0)
                chooser = row->option;
    }
    if (chooser)
        log_message("unknown option %s; did you mean --%s %s?", typed, chooser->name, suggestion.typed);
    else if (suggestion.nearest[0])
        log_message("unknown option %s; did you mean --%s?", typed, suggestion.nearest);
    return chooser || suggestion.nearest[0];
}

static void complain(const struct parser *parser, int code, char **argv)
{
    const struct command_spec *command = parser->command;
    const char *word = argv[optind - 1];
    if (code == ':') {
        log_message("%s needs a value; see 'ergon %s --help'", word, command->name);
    } else if (optopt >= FIRST_LONG_CODE) {
        log_message("%.*s takes no value", (int)strcspn(word, "="), word);
    } else if (optopt) {
        /* getopt stays on a word until its last letter, as in -format. */
        const char *rest = argv[optind];
        if (!rest || rest[0] != '-' || rest[1] != optopt || !rest[2] || !suggest_option(parser, rest))
            log_message("unknown option -%c; see 'ergon %s --help'", optopt, command->name);
    } else if (!suggest_option(parser, word)) {
        log_message("unknown option %.*s; see 'ergon %s --help'", (int)strcspn(word, "="), word,
                    command->name);
    }
}

static const struct option_row *find_row(const option_rows *rows, int code)
{
    if (code >= FIRST_LONG_CODE)
        return &rows->items[code - FIRST_LONG_CODE];
    const struct option_row *row = rows->items;
    while (row->option->letter != code)
        row++;
    return row;
}

/* getopt takes any unique prefix, which a later option could make ambiguous and so break a script. */
static const char *abbreviation(const struct option_spec *option, char **argv)
{
    const char *word = argv[optind - (optarg && optarg == argv[optind - 1] ? 2 : 1)];
    return strcspn(word + 2, "=") == strlen(option->name) ? NULL : word;
}

static bool set(const struct parser *parser, const struct option_row *row, const char *text)
{
    char error[OPTION_ERROR_SIZE];
    if (!text[0] && !row->option->may_be_empty)
        log_message("--%s was given an empty value", row->option->name);
    else if (row->is_parsed && !option_set(row->option, text, parser->settings + row->offset, error))
        log_message("%s", error);
    else
        return true;
    return false;
}

/* Returns the exit status. */
static int parse_and_run(struct parser *parser, int argc, const char *letters, const struct option *longs)
{
    const struct command_spec *command = parser->command;
    int refused = command->refusal_status ? command->refusal_status : EXIT_ERROR;
    char **argv = parser->line.words;
    VECTOR_EACH(row, &parser->rows)
        if (row->option->preset && !set(parser, row, row->option->preset))
            return refused;
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, letters, longs, NULL)) != -1;) {
        if (code == '?' || code == ':') {
            complain(parser, code, argv);
            return refused;
        }
        const struct option_row *row = find_row(&parser->rows, code);
        if (row->option == &options_help) {
            options_print_help(command);
            return 0;
        }
        const char *word = code >= FIRST_LONG_CODE ? abbreviation(row->option, argv) : NULL;
        if (word) {
            log_message("unknown option %s; did you mean --%s?", word, row->option->name);
            return refused;
        }
        if (!optarg && row->option->is_value_optional && argv[optind] &&
            text_to_u64(argv[optind], &(uint64_t){0})) {
            log_message("--%s takes its value after an =, as in --%s=%s", row->option->name,
                        row->option->name, argv[optind]);
            return refused;
        }
        const char *text = optarg ? optarg : row->option->is_value_optional ? row->option->preset : "1";
        if (!set(parser, row, text))
            return refused;
        *VECTOR_PUSH(&parser->line.typed) = (struct typed_option){row->option, text};
    }
    parser->line.operands = argv + optind;
    parser->line.operand_count = argc - optind;
    return command->run(parser->settings, &parser->line);
}

int options_run(const struct command_spec *command, int argc, char **argv)
{
    struct parser parser = {command, options_rows(command), .line.words = argv,
                            .settings = heap_zeroed(1, command->settings_size + 1)};
    AUTO_FREE struct option *longs = heap_zeroed(parser.rows.count + 1, sizeof *longs);
    AUTO_FREE char *letters = heap_format("%s:", command->operands.type == VALUE_COMMAND ? "+" : "");
    for (size_t i = 0; i < parser.rows.count; i++) {
        const struct option_spec *option = parser.rows.items[i].option;
        int takes = option->is_value_optional ? optional_argument : option->argument != NULL;
        longs[i] = (struct option){option->name, takes, NULL, FIRST_LONG_CODE + (int)i};
        heap_append(&letters, "", (char[]){option->letter, option->argument ? ':' : '\0', '\0'});
    }
    int status = parse_and_run(&parser, argc, letters, longs);

    if (command->release)
        command->release(parser.settings);
    VECTOR_EACH(row, &parser.rows)
        if (row->option->type == VALUE_FILTER)
            filter_free(*(struct filter **)(parser.settings + row->offset + row->option->offset));
    free(parser.rows.items);
    free(parser.line.typed.items);
    free(parser.settings);
    return status;
}

const char *options_typed(const struct command_line *line, const char *name)
{
    const char *text = NULL;
    VECTOR_EACH(typed, &line->typed)
        if (strcmp(typed->option->name, name) == 0)
            text = typed->text;
    return text;
}

char *options_repeat(const struct command_line *line, const char *const *left_out)
{
    char *text = heap_format("%s", "");
    VECTOR_EACH(typed, &line->typed) {
        if (text_is_among(typed->option->name, left_out))
            continue;
        heap_append(&text, " --", typed->option->name);
        if (typed->option->is_value_optional)
            heap_append(&text, "=", typed->text);
        else if (typed->option->argument)
            heap_append_word(&text, typed->text);
    }
    return text;
}
