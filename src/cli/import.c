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

struct settings {
    struct import import;
    const char *output;
};

static bool take_patterns(const struct option_spec *option, const char *list, void *field, char *cause)
{
    (void)option;
    struct string_set *patterns = field;
    char *copy = heap_format("%s", list);
    char *rest = NULL;
    for (const char *pattern = strtok_r(copy, ", ", &rest); pattern; pattern = strtok_r(NULL, ", ", &rest))
        string_set_add(patterns, pattern);
    free(copy);
    return patterns->strings.count || option_refuse(cause, "it needs the name of a counter");
}

static bool take_mark(const struct option_spec *option, const char *text, void *field, char *cause)
{
    int choice = option_choose(option, text, cause);
    *(char *)field = choice ? ',' : '.';
    return choice >= 0;
}

static const char *const marks[] = {"point", "comma", NULL};

#define FIELD(member) OPTION_FIELD(struct settings, member)
static const struct option_spec options[] = {
    {"output", 'o', "DIR", "the new run; by default, the next in " LAYOUT_DEFAULT_PARENT "/", VALUE_DIRECTORY,
     FIELD(output)},
    {"events", 'e', "NAME,...", "take only these counters; a name may have * and ?", VALUE_LIST,
     FIELD(import.patterns), .parse = take_patterns},
    {"op-type", 0, NULL, "make a unit of each of Ascend's operator types, and not of each name", VALUE_SWITCH,
     FIELD(import.by_op_type)},
    {"decimal-mark", 0, "MARK", "for a file in which 1,234 could be either", VALUE_CHOICE,
     FIELD(import.decimal_mark), OPTION_CHOICES(marks), .parse = take_mark},
    {0},
};

static void release(void *settings)
{
    struct import *import = &((struct settings *)settings)->import;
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

static bool import_files(struct settings *settings, const struct command_line *line)
{
    struct import *import = &settings->import;
    char directory[PATH_MAX] = "";
    /* A write then fails, and what it leaves is removed. */
    signal(SIGXFSZ, SIG_IGN);
    if (!check_request(settings, line->operand_count) ||
        !sources_find(import, line->operands, line->operand_count) || !sources_read(import) ||
        !counters_finish(import) || !store_run(import, settings->output, line->words, directory)) {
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

static int run_import(void *settings, const struct command_line *line)
{
    progress_begin("importing");
    bool succeeded = import_files(settings, line);
    progress_end();
    return succeeded ? 0 : EXIT_ERROR;
}

const struct command_spec command_import = {
    .name = "import",
    .summary = "make a run of rocprofv3's or msprof's CSV files",
    .usage = "[OPTION]... FILE|DIR...",
    .description = "Makes a run for 'ergon report' of rocprofv3's databases or CSV files,\n"
                   "rocprofiler-compute's pmc_perf.csv, or Ascend's op_summary or\nkernel_details.csv.",
    .examples = "  ergon import rocprof-out/ && ergon report --by device\n"
                "  ergon import -o run node1/218_results.db\n"
                "  ergon import -e 'SQ_*,GRBM_COUNT' -o run 218_counter_collection.csv\n"
                "  ergon import --op-type PROF_000001/",
    .options = options,
    .operands.type = VALUE_FILE,
    .settings_size = sizeof(struct settings),
    .run = run_import,
    .release = release,
};
