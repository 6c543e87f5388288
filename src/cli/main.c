#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/text/suggest.h"
#include "cli/commands.h"
#include "plan/options/complete.h"
#include "plan/plan.h"

static const struct command_spec command_help;

static const struct command_spec *const commands[] = {
    &command_run,   &command_report, &command_export, &command_import, &command_top,
    &command_bench, &command_diff,   &command_list,   &command_doctor, &command_help,
};

static const struct option_spec version = {"version", 'V', .help = "print the version"};

static void print_usage(FILE *stream)
{
    fputs("Usage: ergon COMMAND [OPTION]...\n\n"
          "ergon tells what each unit of work cost, in time, counters and energy.\n\nCommands:\n",
          stream);
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        fprintf(stream, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nOptions:\n", stream);
    options_print(stream, &version);
    options_print(stream, &options_help);
    fputs("\nExamples:\n"
          "  ergon doctor\n"
          "  ergon run -e page-faults -- ./a.out\n"
          "  ergon report --tree\n"
          "  ergon help run\n",
          stream);
}

static const struct command_spec *find_command(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        if (strcmp(name, commands[i]->name) == 0)
            return commands[i];
    return NULL;
}

static int refuse(const char *word)
{
    struct suggestion command = {.typed = word + strspn(word, "-")};
    struct suggestion option = {.typed = strcmp(word, "-v") == 0 ? version.name : command.typed};
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        suggest_offer_in_full(&command, commands[i]->name);
    suggest_offer_in_full(&option, version.name);
    if (word[0] == '-')
        suggest_offer_in_full(&option, options_help.name);

    const char *kind = word[0] == '-' ? "option" : "command";
    if (option.nearest[0])
        log_message("unknown %s '%s'; did you mean --%s?", kind, word, option.nearest);
    else if (command.nearest[0])
        log_message("unknown %s '%s'; did you mean '%s'?", kind, word, command.nearest);
    else if (word[0] == '-')
        log_message("unknown option '%s'; a command's options go after its name; see 'ergon --help'", word);
    else
        log_message("unknown command '%s'; see 'ergon --help', or profile a program with 'ergon run -- %s'",
                    word, word);
    return EXIT_ERROR;
}

static const char *command_choice(size_t index)
{
    return index < ARRAY_SIZE(commands) ? commands[index]->name : NULL;
}

static int help(void *settings, const struct command_line *line)
{
    (void)settings;
    const struct command_spec *command = line->operands[0] ? find_command(line->operands[0]) : NULL;
    if (command)
        options_print_help(command);
    else if (line->operands[0])
        return refuse(line->operands[0]);
    else
        print_usage(stdout);
    return 0;
}

static const struct command_spec command_help = {
    .name = "help",
    .summary = "print a command's options and examples",
    .usage = "[COMMAND]",
    .description = "Prints what 'ergon COMMAND --help' does. Without COMMAND, it lists them.",
    .examples = "  ergon help\n  ergon help export",
    .operands.choice = command_choice,
    .run = help,
};

/* `argv` starts with COMPLETE_OPTION. */
static int complete(int argc, char **argv)
{
    const struct command_spec *command = argc > 2 ? find_command(argv[1]) : NULL;
    if (command) {
        complete_arguments(command, argc - 2, argv + 2);
        return 0;
    }
    const char *typed = complete_begin(argc > 1 ? argv[1] : "", 0);
    for (size_t i = 0; argc <= 2 && i < ARRAY_SIZE(commands); i++)
        complete_offer(typed, commands[i]->name, commands[i]->summary);
    if (argc == 2 && typed[0]) {
        complete_offer_option(typed, &version);
        complete_offer_option(typed, &options_help);
    }
    return 0;
}

static bool names(const char *word, const struct option_spec *option)
{
    return word[0] == '-' &&
           (word[1] == '-' ? strcmp(word + 2, option->name) == 0 : word[1] == option->letter && !word[2]);
}

/* `argv` starts with a word that is no subcommand. */
static int answer(int argc, char **argv)
{
    if (names(argv[0], &options_help))
        return options_run(&command_help, argc, argv);
    if (strcmp(argv[0], COMPLETE_OPTION) == 0)
        return complete(argc, argv);
    if (strcmp(argv[0], KEEPER_OPTION) == 0)
        return keeper_main(argc, argv);
    if (!names(argv[0], &version))
        return refuse(argv[0]);
    puts("ergon " ERGON_VERSION);
    return 0;
}

int main(int argc, char **argv)
{
    streams_hold_closed();
    const struct command_spec *command = argc > 1 ? find_command(argv[1]) : NULL;
    /* The user's command must get the signals as they came. */
    if (!command || command->operands.type != VALUE_COMMAND)
        streams_end_with_reader();
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_ERROR;
    }
    int status = command ? options_run(command, argc - 1, argv + 1) : answer(argc - 1, argv + 1);
    if (streams_finish())
        return status;
    return command && command->refusal_status ? command->refusal_status : EXIT_ERROR;
}
