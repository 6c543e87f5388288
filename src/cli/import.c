/* ergon import */
#include "import/import.h"

#include <dirent.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/threads/progress.h"
#include "cli/commands.h"
#include "format/record/layout.h"
#include "plan/options/options.h"

struct settings {
    struct import import;
    const char *output;
};

enum {
    OPTION_OUTPUT,
    OPTION_EVENTS,
    OPTION_OP_TYPE,
    OPTION_DECIMAL_MARK
};

static const struct option_spec options[] = {
    [OPTION_OUTPUT] = {"output", 'o', "DIR",
                       "the new run; by default, the next in " LAYOUT_DEFAULT_PARENT "/"},
    [OPTION_EVENTS] = {"events", 'e', "NAME,...", "take only these counters; a name may have * and ?"},
    [OPTION_OP_TYPE] = {"op-type", 0, NULL,
                        "make a unit of each of Ascend's operator types, and\nnot of each name"},
    [OPTION_DECIMAL_MARK] = {"decimal-mark", 0, "MARK",
                             "point or comma, for a file in which 1,234 could\nbe either"},
};

static const char *const marks[] = {"point", "comma", NULL};

static bool take_patterns(struct import *import, const char *list)
{
    char *copy = heap_format("%s", list);
    char *rest = NULL;
    for (const char *pattern = strtok_r(copy, ", ", &rest); pattern; pattern = strtok_r(NULL, ", ", &rest))
        string_set_add(&import->patterns, pattern);
    free(copy);
    if (!import->patterns.strings.count)
        log_message("-e needs the name of a counter");
    return import->patterns.strings.count != 0;
}

static bool take_option(void *context, size_t index, const char *value)
{
    struct settings *settings = context;
    switch (index) {
    case OPTION_OUTPUT:
        settings->output = value;
        if (!value[0])
            log_message("-o needs the name of a directory");
        return value[0] != '\0';
    case OPTION_EVENTS:
        return take_patterns(&settings->import, value);
    case OPTION_OP_TYPE:
        settings->import.by_op_type = true;
        return true;
    default:
        settings->import.decimal_mark = "\0.,"[options_choose("--decimal-mark", value, marks) + 1];
        return settings->import.decimal_mark != '\0';
    }
}

static const struct value_spec values[ARRAY_SIZE(options)] = {
    [OPTION_OUTPUT] = {.kind = VALUE_DIRECTORY},
    [OPTION_DECIMAL_MARK] = {.choices = marks},
};

static const struct command_spec command = {
    .name = "import",
    .usage = "[OPTION]... FILE|DIR...",
    .description = "Makes a run for 'ergon report' of rocprofv3's databases or CSV files,\n"
                   "rocprofiler-compute's pmc_perf.csv, or Ascend's op_summary or\nkernel_details.csv.",
    .examples = "  ergon import rocprof-out/ && ergon report --by device\n"
                "  ergon import -o run node1/218_results.db\n"
                "  ergon import -e 'SQ_*,GRBM_COUNT' -o run 218_counter_collection.csv\n"
                "  ergon import --op-type PROF_000001/",
    .options = options,
    .option_count = ARRAY_SIZE(options),
    .values = values,
    .operands.kind = VALUE_FILE,
    .take = take_option,
};

static void free_import(struct import *import)
{
    VECTOR_EACH(set, &import->sets) {
        free(set->directory);
        free(set->prefix);
        for (enum source_kind kind = 0; kind < SOURCE_KINDS; kind++)
            free(set->paths[kind]);
    }
    struct string_set *sets[] = {&import->patterns, &import->warnings,      &import->warned_of,
                                 &import->names,    &import->counter_names, &import->device_keys,
                                 &import->texts,    &import->first_rows,    &import->guids};
    for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
        string_set_free(sets[i]);
    void *arrays[] = {import->error,          import->sets.items,       import->processes.items,
                      import->counters.items, import->slots.items,      import->devices.items,
                      import->scratch.items,  import->guid_owners.items};
    for (size_t i = 0; i < ARRAY_SIZE(arrays); i++)
        free(arrays[i]);
    sorter_free(&import->sorter);
}

static bool check_request(struct settings *settings, int operand_count)
{
    if (!operand_count)
        return import_fail(&settings->import,
                           heap_format("import needs a database or a CSV file, or a directory of them"));
    DIR *directory = settings->output ? opendir(settings->output) : NULL;
    /* A host's folder would be read as a part of the new run, and removed with it on failure. */
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (strcmp(entry->d_name, LAYOUT_MARKER) == 0 || text_starts_with(entry->d_name, LAYOUT_HOST_PREFIX))
            import_fail(&settings->import, heap_format("%s holds '%s', as a run does, and a run is never "
                                                       "overwritten; give -o another directory",
                                                       settings->output, entry->d_name));
    if (directory)
        closedir(directory);
    return !settings->import.error;
}

static bool import_files(struct settings *settings, int argc, char **argv, int first)
{
    struct import *import = &settings->import;
    char directory[PATH_MAX] = "";
    /* A write then fails, and what it leaves is removed. */
    signal(SIGXFSZ, SIG_IGN);
    if (!check_request(settings, argc - first) || !sources_find(import, argv + first, argc - first) ||
        !sources_read(import) || !counters_finish(import) ||
        !store_run(import, settings->output, argv, directory)) {
        log_message("%s", import->error);
        return false;
    }
    VECTOR_EACH(warning, &import->warnings.strings)
        log_message("%s", *warning);
    log_message("imported %" PRIu64 " dispatch%s with %zu counter%s into %s; see 'ergon report'",
                import->dispatch_count, import->dispatch_count == 1 ? "" : "es", import->slots.count,
                import->slots.count == 1 ? "" : "s", settings->output ? settings->output : directory);
    return true;
}

int command_import(int argc, char **argv)
{
    struct settings settings = {0};
    int first = options_parse(&command, argc, argv, &settings);
    if (first >= 0)
        progress_begin("importing");
    bool succeeded = first == OPTIONS_HELPED || (first >= 0 && import_files(&settings, argc, argv, first));
    progress_end();
    free_import(&settings.import);
    return succeeded ? 0 : EXIT_ERROR;
}
