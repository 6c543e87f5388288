/* ergon diff */
#include <stdlib.h>

#include "analysis/compare/gate.h"
#include "base/log.h"
#include "base/threads/progress.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "output/compare/formats.h"
#include "plan/options/options.h"

#define EXIT_INCONCLUSIVE 3

#define DIGITS "0123456789"
#define PERCENT_LENGTH_MAX 30

static const struct diff_format {
    const char *name;
    void (*write)(FILE *stream, const struct comparison *comparison);
    bool holds_warnings; /* otherwise they belong on stderr */
} formats[] = {
    {"table", diff_write_table, false},
    {"csv", diff_write_csv, false},
    {"json", diff_write_json, true},
    {"markdown", diff_write_markdown, true},
};

static const char *const keys[] = {"unit", "path", NULL};

struct settings {
    struct comparison_options comparison;
    const struct diff_format *format;
    bool by_path;
    bool shows_all;
    bool fails_inconclusive;
    struct filter *include;
    struct filter *exclude;
};

enum {
    OPTION_FAIL_ABOVE,
    OPTION_FAIL_INCONCLUSIVE,
    OPTION_MIN_SHARE,
    OPTION_SELF,
    OPTION_BY,
    OPTION_FORMAT,
    OPTION_FILTER,
    OPTION_EXCLUDE,
    OPTION_ALL,
    OPTION_TOP,
};

static const struct option_spec options[] = {
    [OPTION_FAIL_ABOVE] =
        {"fail-above", 0, "METRIC=PERCENT",
         "exit 1 if METRIC rose significantly, and by more than\nPERCENT, in a unit or the whole command; "
         "it may be\nrepeated"},
    [OPTION_FAIL_INCONCLUSIVE] = {"fail-inconclusive", 0, NULL,
                                  "exit 3, not 0, if such a rise is within the noise"},
    [OPTION_MIN_SHARE] = {"min-share", 0, "PERCENT", "do not gate units that cost less than this of [all]"},
    [OPTION_SELF] = {"self", 0, NULL, "compare costs without children"},
    [OPTION_BY] = {"by", 0, "KEY", "unit (default) or path"},
    [OPTION_FORMAT] = {"format", 0, "FORMAT", "table (default), csv, json or markdown"},
    [OPTION_FILTER] = {"filter", 0, "REGEX", "show and gate the units, or paths, that match"},
    [OPTION_EXCLUDE] = {"exclude", 0, "REGEX", "leave out those that match"},
    [OPTION_ALL] = {"all", 0, NULL, "show every row, not only the changes that matter"},
    [OPTION_TOP] = {"top", 0, "N", "show the N largest changes of each metric"},
};

/* Digits, perhaps with a point and a percent sign. strtod() alone would take "nan" and "-1". */
static bool parse_percent(const char *text, double *percent)
{
    const char *end = text + strspn(text, DIGITS);
    if (*end == '.')
        end += 1 + strspn(end + 1, DIGITS);
    *percent = strtod(text, NULL);
    return strpbrk(text, DIGITS) && end - text <= PERCENT_LENGTH_MAX && !end[*end == '%'];
}

static bool take_gate(struct comparison_options *comparison, const char *value)
{
    /* An event's name may have an '=' of its own. */
    const char *equals = strrchr(value, '=');
    double percent = 0;
    if (!equals || equals == value || !parse_percent(equals + 1, &percent)) {
        log_message("--fail-above cannot be '%s'; it takes a metric and a percentage from 0, as in time=5 or "
                    "page-faults=0.5",
                    value);
        return false;
    }
    struct gate *added = VECTOR_PUSH(&comparison->gates);
    *added = (struct gate){heap_copy(value, (size_t)(equals - value)), percent};
    VECTOR_EACH(gate, &comparison->gates) {
        if (gate != added && strcmp(gate->metric, added->metric) == 0) {
            log_message("--fail-above names %s twice; give each metric one threshold", gate->metric);
            return false;
        }
    }
    return true;
}

static bool take_format(struct settings *settings, const char *value)
{
    const char *names[ARRAY_SIZE(formats) + 1] = {0};
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
        names[i] = formats[i].name;
    int choice = options_choose("--format", strcmp(value, "md") == 0 ? "markdown" : value, names);
    if (choice >= 0)
        settings->format = &formats[choice];
    return choice >= 0;
}

static bool take_option(void *context, size_t index, const char *value)
{
    struct settings *settings = context;
    struct comparison_options *comparison = &settings->comparison;
    switch (index) {
    case OPTION_FAIL_ABOVE:
        return take_gate(comparison, value);
    case OPTION_FAIL_INCONCLUSIVE:
        settings->fails_inconclusive = true;
        return true;
    case OPTION_ALL:
        settings->shows_all = true;
        return true;
    case OPTION_MIN_SHARE:
        comparison->has_min_percent = true;
        if (parse_percent(value, &comparison->min_percent) && comparison->min_percent <= 100)
            return true;
        log_message("--min-share cannot be '%s'; it takes a percentage from 0 to 100", value);
        return false;
    case OPTION_SELF:
        comparison->of_self = true;
        return true;
    case OPTION_BY:
        settings->by_path = strcmp(value, "path") == 0;
        return options_choose("--by", value, keys) >= 0;
    case OPTION_FORMAT:
        return take_format(settings, value);
    case OPTION_FILTER:
        return report_take_filter(&settings->include, options[index].name, value);
    case OPTION_EXCLUDE:
        return report_take_filter(&settings->exclude, options[index].name, value);
    default:
        return report_take_top(&comparison->top, value);
    }
}

static const char *format_choice(size_t index)
{
    return index < ARRAY_SIZE(formats) ? formats[index].name : NULL;
}

static const struct value_spec values[ARRAY_SIZE(options)] = {
    [OPTION_BY] = {.choices = keys},
    [OPTION_FORMAT] = {.choice = format_choice},
};

static const struct command_spec command = {
    .name = "diff",
    .usage = "BASE NEW [OPTION]...",
    .description = "Prints how the wall time changed, and the units whose time, counters or energy\n"
                   "changed most. BASE and NEW are each a bench, a directory of runs, or one run.",
    .examples = "  ergon diff before after\n"
                "  ergon diff before after --fail-above time=5 --fail-above page-faults=0\n"
                "  ergon diff before after --by path --top 10 --format markdown",
    .options = options,
    .option_count = ARRAY_SIZE(options),
    .values = values,
    .operands.kind = VALUE_RUN,
    .take = take_option,
};

static void print(const struct comparison *comparison, const struct diff_format *format)
{
    format->write(stdout, comparison);
    fflush(stdout);
    VECTOR_EACH(warning, &comparison->warnings.strings)
        if (!format->holds_warnings)
            log_message("%s", *warning);
    /* The other formats go to a file, and a log should still say why a gate did not pass. */
    VECTOR_EACH(metric, &comparison->metrics) {
        char *outcome = metric->outcome > OUTCOME_PASS && format != formats
                            ? diff_describe_gate(comparison, metric)
                            : NULL;
        if (outcome)
            log_message("%s", outcome);
        free(outcome);
    }
}

/* Noise alone makes a gate inconclusive, and a job that it turns red would soon be ignored. */
static int exit_status(const struct settings *settings, enum outcome outcome)
{
    if (outcome == OUTCOME_FAIL)
        return EXIT_REGRESSION;
    return outcome == OUTCOME_INCONCLUSIVE && settings->fails_inconclusive ? EXIT_INCONCLUSIVE : 0;
}

static int diff(struct settings *settings, char **operands, int operand_count)
{
    if (operand_count != SIDE_COUNT) {
        log_message("diff takes two benches or runs, as in 'ergon diff BASE NEW', but got %d", operand_count);
        return EXIT_ERROR;
    }
    settings->comparison.include = settings->include;
    settings->comparison.exclude = settings->exclude;
    settings->comparison.is_brief = !settings->shows_all && !settings->include && !settings->comparison.top;
    struct series *sides = heap_zeroed(SIDE_COUNT, sizeof *sides);
    struct comparison comparison = {{&sides[SIDE_BASE], &sides[SIDE_NEW]}, .options = &settings->comparison};
    char *error = NULL;
    for (enum side side = 0; side < SIDE_COUNT && !error; side++)
        error = series_load(&sides[side], operands[side], settings->by_path);
    bool needs_threads = !error && gates_need_threads(&comparison);
    for (enum side side = 0; side < SIDE_COUNT && needs_threads && !error; side++)
        error = series_load_threads(&sides[side], settings->comparison.of_self);
    if (!error)
        error = comparison_build(&comparison);
    progress_end();
    if (error)
        log_message("%s", error);
    else
        print(&comparison, settings->format);
    int status = error ? EXIT_ERROR : exit_status(settings, comparison.outcome);
    free(error);
    comparison_free(&comparison);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        series_free(&sides[side]);
    free(sides);
    return status;
}

int command_diff(int argc, char **argv)
{
    struct settings settings = {.format = formats};
    int first = options_parse(&command, argc, argv, &settings);
    int status = first == OPTIONS_HELPED ? 0
                 : first < 0             ? EXIT_ERROR
                                         : diff(&settings, argv + first, argc - first);
    VECTOR_EACH(gate, &settings.comparison.gates)
        free(gate->metric);
    free(settings.comparison.gates.items);
    filter_free(settings.include);
    filter_free(settings.exclude);
    return status;
}
