/* The few changes that people are shown unless they ask for more. */
#include "analysis/compare/steps.h"

#include <stdlib.h>

/* With the verdict and the legend, about 30. */
#define LINES 22
#define LINES_OF_HEADING 3

/* A unit whose own part of its change is less than this only passes on that of its children. */
#define LEAST_OWN_PART 0.1

/* Why a change is shown, the best reason first. */
enum reason {
    REASON_FAILS,
    REASON_INCONCLUSIVE,
    REASON_SIGNIFICANT,
    REASON_CALLER,  /* one of the above, but through its children */
    REASON_LARGEST, /* of time, which is shown whatever the verdict */
    REASON_NONE,
};

/* How long a table may grow for each reason. */
static const struct {
    size_t of_time;
    size_t of_others;
} most_rows[REASON_NONE] = {{10, 10}, {5, 5}, {8, 4}, {5, 2}, {5, 0}};

static enum reason own_reason(const struct compared_metric *metric, const struct change *change)
{
    if (change->outcome >= OUTCOME_INCONCLUSIVE)
        return change->outcome == OUTCOME_FAIL ? REASON_FAILS : REASON_INCONCLUSIVE;
    if (change->kind == ROW_IDLE || !(fabs(change->difference) > 0) || !metric_is_shown(metric))
        return REASON_NONE;
    return change->verdict >= CHANGE_RISE &&
                   metric_share(metric, fabs(change->difference)) >= NEGLIGIBLE_SHARE
               ? REASON_SIGNIFICANT
               : REASON_LARGEST;
}

/* A framework wraps each operator in several others, which would fill the page with one change. */
static enum reason reason_for(const struct compared_metric *metric, const struct change *change)
{
    enum reason reason = own_reason(metric, change);
    bool is_callers = change->kind == ROW_UNIT && !change->is_async &&
                      fabs(change->self_difference) < LEAST_OWN_PART * fabs(change->difference);
    if (!is_callers)
        return reason;
    /* The outermost functions are the same in every program. */
    return reason < REASON_CALLER && !result_is_by_code(change->table) ? REASON_CALLER : REASON_NONE;
}

struct page {
    size_t lines;
    size_t *rows; /* in each metric's table, and last in that of [all] */
};

static void offer(struct page *page, struct change *change, size_t table, enum reason reason)
{
    size_t lines = page->lines + 1 + (page->rows[table] ? 0 : LINES_OF_HEADING);
    size_t most = table == METRIC_TIME ? most_rows[reason].of_time : most_rows[reason].of_others;
    if (lines > LINES || page->rows[table] >= most)
        return;
    page->lines = lines;
    page->rows[table]++;
    change->is_highlight = true;
}

static void offer_units(struct page *page, struct comparison *comparison, size_t table, enum reason reason)
{
    struct compared_metric *metric = &comparison->metrics.items[table];
    size_t rows_before = page->rows[table];
    VECTOR_EACH(change, &metric->changes)
        if (change->kind != ROW_ALL && !change->is_highlight && reason_for(metric, change) == reason)
            offer(page, change, table, reason);
    /* A caller alone can be what has stopped a gate. */
    VECTOR_EACH(change, &metric->changes)
        if (reason <= REASON_INCONCLUSIVE && page->rows[table] == rows_before && change->kind == ROW_UNIT &&
            own_reason(metric, change) == reason)
            offer(page, change, table, reason);
}

/* The wall time has a line of its own, beside which a sum over threads would only mislead. */
static void offer_wholes(struct page *page, struct comparison *comparison, enum reason reason)
{
    const struct change *wall = comparison_wall(comparison);
    VECTOR_EACH(metric, &comparison->metrics)
        VECTOR_EACH(change, &metric->changes)
            if (change->kind == ROW_ALL && change != wall && !(wall && metric->about->is_elapsed) &&
                reason_for(metric, change) == reason)
                offer(page, change, comparison->metrics.count, reason);
}

void highlights_choose(struct comparison *comparison)
{
    size_t count = comparison->metrics.count;
    struct page page = {.rows = heap_zeroed(count + 1, sizeof *page.rows)};
    for (enum reason reason = 0; count && reason < REASON_NONE; reason++) {
        offer_units(&page, comparison, METRIC_TIME, reason);
        offer_wholes(&page, comparison, reason);
        for (size_t table = METRIC_TIME + 1; table < count; table++)
            offer_units(&page, comparison, table, reason);
    }
    free(page.rows);
}
