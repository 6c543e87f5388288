/* Warnings that runs were not made alike. */
#include "analysis/compare/series.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/warnings/codes.h"
#include "base/warnings/list.h"

static const char *const condition_names[CONDITION_COUNT] = {
    [CONDITION_MACHINE] = "machines",       [CONDITION_HOST] = "machines' host names",
    [CONDITION_COMMAND] = "commands",       [CONDITION_RANKS] = "ranks",
    [CONDITION_SCOPE] = "scopes of events", [CONDITION_ENDING] = "endings",
};

static int by_text(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* The same set gives the same text, in whatever order it was filled. */
static char *join(const struct string_set *set, const char *separator)
{
    size_t count = set->strings.count;
    AUTO_FREE char **sorted = heap_zeroed(count + 1, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = set->strings.items[i];
    qsort(sorted, count, sizeof *sorted, by_text);
    char *text = NULL;
    for (size_t i = 0; i < count; i++)
        heap_append(&text, separator, sorted[i]);
    return text;
}

static char *describe_ranks(const struct run_facts *facts)
{
    size_t count = 0;
    VECTOR_EACH(state, &facts->ranks)
        count += *state >= RANK_RECORDED;
    return facts->ranks.count ? heap_format("%zu of %zu recorded", count, facts->ranks.count)
                              : heap_format("none");
}

static char *describe_ending(const struct run_facts *facts)
{
    const char *state = facts->complete ? "complete" : "incomplete";
    if (!facts->status)
        return heap_format("%s", state);
    return heap_format("%s with %s %" PRIu32, state,
                       facts->ending == ENDING_SIGNALLED ? "signal" : "exit status", facts->status);
}

void conditions_add(struct series *series, const struct run_facts *facts)
{
    char *texts[CONDITION_COUNT] = {
        [CONDITION_MACHINE] = join(&facts->machine_names, " and "),
        [CONDITION_HOST] = join(&facts->hosts, ","),
        [CONDITION_RANKS] = describe_ranks(facts),
        [CONDITION_SCOPE] = heap_format(
            facts->schedules.count && facts->schedules.items[0].process_scope ? "process" : "thread"),
        [CONDITION_ENDING] = describe_ending(facts),
    };
    VECTOR_EACH(argument, &facts->command)
        heap_append(&texts[CONDITION_COMMAND], " ", *argument);
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        string_set_take(&series->conditions[i], texts[i] ? texts[i] : heap_format("not recorded"));
}

void conditions_warn_within(struct series *series)
{
    for (size_t i = 0; i < CONDITION_COUNT; i++) {
        char *const *texts = series->conditions[i].strings.items;
        if (series->conditions[i].strings.count > 1)
            warnings_add(&series->table.warnings, WARN_RUNS_NOT_REPEATS, condition_names[i], texts[0],
                         texts[1]);
    }
}

void conditions_warn_between(const struct series *base, const struct series *newer,
                             struct string_set *warnings)
{
    for (size_t i = 0; i < CONDITION_COUNT; i++) {
        AUTO_FREE char *before = join(&base->conditions[i], "' or '");
        AUTO_FREE char *after = join(&newer->conditions[i], "' or '");
        if (before && after && strcmp(before, after) != 0)
            warnings_add(warnings, WARN_CONDITIONS_DIFFER, condition_names[i], before, after);
    }
}
