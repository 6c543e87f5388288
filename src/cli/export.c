/* ergon export */
#include <signal.h>
#include <stdlib.h>

#include "base/log.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "format/reader.h"
#include "output/export.h"
#include "output/staged.h"

#define FORMATS_MAX 16

struct settings {
    const char *names[FORMATS_MAX + 1];
    const struct export_format *format;
    const char *path;
};

enum {
    OPTION_FORMAT,
    OPTION_OUTPUT
};

static const struct option_spec options[] = {
    [OPTION_FORMAT] = {"format", 0, "FORMAT",
                       "rocprof-csv: kernels and their counters, as rocprofv3\nwrites them"},
    [OPTION_OUTPUT] = {"output", 'o', "PATH", "where to write; a directory for rocprof-csv"},
};

static bool take_option(void *context, size_t index, const char *value)
{
    struct settings *settings = context;
    if (index == OPTION_OUTPUT) {
        settings->path = value;
        return true;
    }
    int choice = options_choose("--format", value, settings->names);
    settings->format = choice < 0 ? NULL : &export_formats[choice];
    return choice >= 0;
}

static const struct command_spec command = {
    .name = "export",
    .usage = "[DIR] --format FORMAT -o PATH",
    .description = "Writes the run in DIR for other tools. Without DIR, it takes the newest run here.",
    .examples = "  ergon export --format rocprof-csv -o csv",
    .options = options,
    .option_count = ARRAY_SIZE(options),
    .take = take_option,
};

static char *write_files(const struct settings *settings, const char *run)
{
    /* A write then fails, and what it leaves is removed. */
    signal(SIGXFSZ, SIG_IGN);
    struct export_request request = {.run = run, .path = settings->path};
    char *error = settings->format->write(&request);
    if (error)
        staged_abandon();
    else
        error = staged_commit();
    VECTOR_EACH(warning, &request.warnings.strings)
        log_message("%s", *warning);
    string_set_free(&request.warnings);
    return error;
}

static char *export_run(const struct settings *settings, char **operands, int operand_count)
{
    if (operand_count > 1)
        return heap_format("export takes one run, but got both '%s' and '%s'", operands[0], operands[1]);
    if (!settings->format) {
        char *choices = options_list_choices(settings->names);
        char *error = heap_format("export needs --format, which takes %s", choices);
        free(choices);
        return error;
    }
    if (!settings->path || !settings->path[0])
        return heap_format("export needs -o, to say where to write");
    char *run = operand_count ? heap_format("%s", operands[0]) : run_find_newest();
    char *error =
        run ? write_files(settings, run)
            : heap_format("there is no run here or in " LAYOUT_DEFAULT_PARENT "/; name its directory");
    free(run);
    return error;
}

int command_export(int argc, char **argv)
{
    struct settings settings = {0};
    for (size_t i = 0; i < FORMATS_MAX && export_formats[i].name; i++)
        settings.names[i] = export_formats[i].name;
    int first = options_parse(&command, argc, argv, &settings);
    if (first < 0)
        return first == OPTIONS_HELPED ? 0 : EXIT_ERROR;
    char *error = export_run(&settings, argv + first, argc - first);
    if (!error)
        return 0;
    log_message("%s", error);
    free(error);
    return EXIT_ERROR;
}
