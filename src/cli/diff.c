/* ergon diff */
#include <stdlib.h>

#include "analysis/compare/comparison.h"
#include "base/log.h"
#include "base/threads/progress.h"
#include "cli/commands.h"
#include "cli/query_options.h"
#include "output/compare/formats.h"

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
    {0},
};

struct settings {
    struct comparison_options comparison;
    struct query query;
    size_t format;
    bool shows_all;
    bool fails_inconclusive;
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

static bool take_gate(const struct option_spec *option, const char *text, void *field, char *cause)
{
    (void)option;
    struct comparison_options *comparison = field;
    /* An event's name may have an '=' of its own. */
    const char *equals = strrchr(text, '=');
    double percent = 0;
    if (!equals || equals == text || !parse_percent(equals + 1, &percent))
        return option_refuse(cause,
                             "it takes a metric and a percentage from 0, as in time=5 or page-faults=0.5");
    struct gate *added = VECTOR_PUSH(&comparison->gates);
    *added = (struct gate){heap_copy(text, (size_t)(equals - text)), percent};
    VECTOR_EACH(gate, &comparison->gates)
        if (gate != added && strcmp(gate->metric, added->metric) == 0)
            return option_refuse(cause, "that names %s twice; give each metric one threshold", gate->metric);
    return true;
}

static bool take_min_share(const struct option_spec *option, const char *text, void *field, char *cause)
{
    (void)option;
    struct comparison_options *comparison = field;
    comparison->has_min_percent = true;
    return (parse_percent(text, &comparison->min_percent) && comparison->min_percent <= 100) ||
           option_refuse(cause, "it takes a percentage from 0 to 100");
}

static bool take_format(const struct option_spec *option, const char *text, void *field, char *cause)
{
    return option_parse(option, strcmp(text, "md") == 0 ? "markdown" : text, field, cause);
}

#define FIELD(member) OPTION_FIELD(struct settings, member)
static const struct option_spec options[] = {
    {"fail-above", 0, "METRIC=PERCENT",
     "exit 1 if METRIC rose significantly, and by more than PERCENT, in a unit or the whole command; it may "
     "be repeated",
     VALUE_TEXT, FIELD(comparison), .parse = take_gate},
    {"fail-inconclusive", 0, NULL, "exit 3, not 0, if such a rise is within the noise", VALUE_SWITCH,
     FIELD(fails_inconclusive)},
    {"min-share", 0, "PERCENT", "do not gate units that cost less than this of [all]", VALUE_TEXT,
     FIELD(comparison), .parse = take_min_share},
    {"self", 0, NULL, "compare costs without children", VALUE_SWITCH, FIELD(comparison.of_self)},
    {.include = row_options, FIELD(query)},
    {.include = window_options, FIELD(query)},
    {"format", 0, "FORMAT", NULL, VALUE_CHOICE, FIELD(format), .preset = "table",
     OPTION_CHOICES_IN(formats, name), .parse = take_format},
    {"all", 0, NULL, "show every row, not only the changes that matter", VALUE_SWITCH, FIELD(shows_all)},
    {"top", 0, "N", "show the N largest changes of each metric", VALUE_NUMBER, FIELD(comparison.top),
     .least = 1},
    {0},
};

static void print(const struct comparison *comparison, const struct diff_format *format)
{
    format->write(stdout, comparison);
    fflush(stdout);
    if (!format->holds_warnings)
        warnings_log(&comparison->warnings);
    /* The other formats go to a file, and a log should still say why a gate did not pass. */
    VECTOR_EACH(metric, &comparison->metrics) {
        AUTO_FREE char *outcome = metric->outcome > OUTCOME_PASS && format != formats
                                      ? diff_describe_gate(comparison, metric)
                                      : NULL;
        if (outcome)
            log_message("%s", outcome);
    }
}

/* Noise alone makes a gate inconclusive, and a job that it turns red would soon be ignored. */
static int exit_status(const struct settings *settings, enum outcome outcome)
{
    if (outcome == OUTCOME_FAIL)
        return EXIT_REGRESSION;
    return outcome == OUTCOME_INCONCLUSIVE && settings->fails_inconclusive ? EXIT_INCONCLUSIVE : 0;
}

static int diff(void *context, const struct command_line *line)
{
    struct settings *settings = context;
    if (line->operand_count != SIDE_COUNT) {
        log_message("diff takes two benches or runs, as in 'ergon diff BASE NEW', but got %d",
                    line->operand_count);
        return EXIT_ERROR;
    }
    if (!window_is_sound(line, settings->query.from_ns, settings->query.to_ns))
        return EXIT_ERROR;
    settings->comparison.is_brief =
        !settings->shows_all && !settings->query.include && !settings->comparison.top;
    struct series sides[SIDE_COUNT] = {0};
    struct comparison comparison = {{&sides[SIDE_BASE], &sides[SIDE_NEW]}, .options = &settings->comparison};
    AUTO_FREE char *error = NULL;
    for (enum side side = 0; side < SIDE_COUNT && !error; side++)
        error = series_load(&sides[side], line->operands[side], &settings->query, true);
    bool needs_threads = !error && gates_need_threads(&comparison);
    for (enum side side = 0; side < SIDE_COUNT && needs_threads && !error; side++)
        error = series_load_threads(&sides[side], settings->comparison.of_self);
    if (!error)
        error = comparison_build(&comparison);
    progress_end();
    if (error)
        log_message("%s", error);
    else
        print(&comparison, &formats[settings->format]);
    int status = error ? EXIT_ERROR : exit_status(settings, comparison.outcome);
    comparison_free(&comparison);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        series_free(&sides[side]);
    return status;
}

static void release(void *context)
{
    struct settings *settings = context;
    VECTOR_EACH(gate, &settings->comparison.gates)
        free(gate->metric);
    free(settings->comparison.gates.items);
}

const struct command_spec command_diff = {
    .name = "diff",
    .summary = "compare two benches or runs, and fail on a regression",
    .usage = "BASE NEW [OPTION]...",
    .description = "Prints how the wall time changed, and the units whose time, counters or energy\n"
                   "changed most. BASE and NEW are each a bench, a directory of runs, or one run.",
    .examples = "  ergon diff before after\n"
                "  ergon diff before after --fail-above time=5 --fail-above page-faults=0\n"
                "  ergon diff before after --by path --top 10 --format markdown",
    .options = options,
    .operands.type = VALUE_RUN,
    .settings_size = sizeof(struct settings),
    .run = diff,
    .release = release,
};
