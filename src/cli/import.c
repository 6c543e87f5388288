/* ergon import */
#include "import/import.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/threads/progress.h"
#include "cli/commands.h"
#include "format/record/layout.h"

static bool take_patterns(const struct option_spec *option, const char *list, void *field, char *cause)
{
    (void)option;
    struct string_set *patterns = field;
    AUTO_FREE char *copy = heap_format("%s", list);
    char *rest = NULL;
    for (const char *pattern = strtok_r(copy, ", ", &rest); pattern; pattern = strtok_r(NULL, ", ", &rest))
        string_set_add(patterns, pattern);
    return patterns->strings.count || option_refuse(cause, "it needs the name of a counter");
}

static bool take_mark(const struct option_spec *option, const char *text, void *field, char *cause)
{
    int choice = option_choose(option, text, cause);
    *(char *)field = choice ? ',' : '.';
    return choice >= 0;
}

static const char *const marks[] = {"point", "comma", NULL};

#define FIELD(member) OPTION_FIELD(struct import_options, member)
static const struct option_spec options[] = {
    {"output", 'o', "DIR", "the new run; by default, the next in " LAYOUT_DEFAULT_PARENT "/", VALUE_DIRECTORY,
     FIELD(output)},
    {"events", 'e', "NAME,...", "take only these counters; a name may have * and ?", VALUE_LIST,
     FIELD(patterns), .parse = take_patterns},
    {"op-type", 0, NULL, "make a unit of each of Ascend's operator types, and not of each name", VALUE_SWITCH,
     FIELD(by_op_type)},
    {"decimal-mark", 0, "MARK", "for a file in which 1,234 could be either", VALUE_CHOICE,
     FIELD(decimal_mark), OPTION_CHOICES(marks), .parse = take_mark},
    {0},
};

static void release(void *settings)
{
    string_set_free(&((struct import_options *)settings)->patterns);
}

static int run_import(void *settings, const struct command_line *line)
{
    if (!line->operand_count) {
        log_message("import needs a database or a CSV file, or a directory of them");
        return EXIT_ERROR;
    }
    progress_begin("importing");
    bool succeeded = import_run(settings, line->operands, line->operand_count, line->words);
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
    .settings_size = sizeof(struct import_options),
    .run = run_import,
    .release = release,
};
