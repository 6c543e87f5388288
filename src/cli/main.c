#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/suggest.h"
#include "cli/commands.h"

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"run", command_run, "profile a command, and print a summary"},
    {"report", command_report, "print what a run measured, as a table, CSV or JSON"},
    {"export", command_export, "write a run in another tool's format"},
    {"import", command_import, "make a run of rocprofv3's or msprof's CSV files"},
    {"top", command_top, "watch a running job"},
    {"bench", command_bench, "repeat a command, and give each unit's means and margins"},
    {"diff", command_diff, "compare two benches or runs, and fail on a regression"},
    {"list", command_list, "show the events that this machine can count"},
};

static void print_usage(FILE *stream)
{
    fputs("ergon tells what each unit of work cost, in time and counters.\n\n"
          "Usage: ergon COMMAND [OPTION]...\n\nCommands:\n",
          stream);
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        fprintf(stream, "  %-8s %s\n", commands[i].name, commands[i].summary);
    fputs("\n'ergon COMMAND --help' gives its options and examples.\n", stream);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_ERROR;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0) {
        print_usage(stdout);
        return 0;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("ergon " ERGON_VERSION);
        return 0;
    }
    struct suggestion suggestion = {.typed = argv[1]};
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
        suggest_offer(&suggestion, commands[i].name);
    }
    if (suggestion.nearest[0])
        log_message("unknown command '%s'; did you mean '%s'?", argv[1], suggestion.nearest);
    else
        log_message("unknown command '%s'; see 'ergon --help'", argv[1]);
    return EXIT_ERROR;
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    if (errno != EPIPE)
        log_message("cannot write to standard output: %s", strerror(errno));
    return EXIT_ERROR;
}
