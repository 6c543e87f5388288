/* --fail-above. */
#include "analysis/compare/steps.h"

#include <math.h>

#include "base/containers/name_list.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"

/* A rise of just the threshold passes, however its fraction was rounded. */
#define ROUNDING 1e-12

static char *explain_unmeasured(const struct comparison *comparison, const struct gate *gate)
{
    const struct compared_metric *metric = NULL;
    AUTO_FREE char *names = NULL;
    VECTOR_EACH(other, &comparison->metrics) {
        metric = !metric && strcmp(other->about->name, gate->metric) == 0 ? other : metric;
        if (metric_is_in_both(other))
            heap_append(&names, ", ", other->about->name);
    }
    const char *where = metric ? side_names[metric->columns[SIDE_NEW] == NO_COLUMN] : "base or new";
    return heap_format("cannot gate on %s: it was not measured in %s; record both with %s, or gate on "
                       "what both have: %s",
                       gate->metric, where,
                       text_starts_with(gate->metric, ENERGY_METRIC) ? "--sample" : "it in -e",
                       names ? names : "nothing");
}

static const struct gate *gate_on(const struct comparison_options *options, const char *metric)
{
    VECTOR_EACH(gate, &options->gates)
        if (strcmp(gate->metric, metric) == 0)
            return gate;
    return NULL;
}

static bool is_time(const struct comparison *comparison, const struct compared_metric *metric)
{
    return metric == comparison->metrics.items && metric->columns[SIDE_BASE] == METRIC_TIME &&
           metric->about->is_elapsed;
}

/* The cost of a new unit, and of [outside], is judged as a part of its callers and of the whole command. */
static bool is_subject(const struct comparison_options *options, const struct compared_metric *metric,
                       const struct change *change)
{
    if (change->kind != ROW_UNIT)
        return change->kind == ROW_ALL && !change->table->query.include && !change->table->query.exclude;
    bool is_small = 100 * fmax(change->mean[SIDE_BASE], change->mean[SIDE_NEW]) <
                    options->min_percent * metric->whole[SIDE_BASE];
    return change->units[SIDE_BASE] && change->units[SIDE_NEW] && !is_small;
}

static char *choose_changes(struct comparison *comparison, struct compared_metric *metric)
{
    struct name_list unjudged = {0};
    bool leaves_wall = false;
    struct change *wall = is_time(comparison, metric) ? comparison_wall(comparison) : NULL;
    VECTOR_EACH(row, &metric->changes) {
        if (!is_subject(comparison->options, metric, row))
            continue;
        /* A gate on wall itself has the last word on it. */
        leaves_wall = row->kind == ROW_ALL && wall && gate_on(comparison->options, WALL_METRIC);
        if (leaves_wall)
            continue;
        /* The time of [all] is a sum over threads, which grows when they make the command faster. */
        struct change *change = row->kind == ROW_ALL && wall ? wall : row;
        /* Async spans and kernels have no self time. */
        bool is_empty = comparison->options->of_self && metric_is_duration(metric->about) &&
                        change->mean[SIDE_BASE] + change->mean[SIDE_NEW] <= 0;
        bool is_judged = change->evidence != EVIDENCE_NONE && !is_empty;
        metric->gated += is_judged;
        change->gated_by = is_judged ? metric : NULL;
        if (!is_judged && !(isnan(change->mean[SIDE_BASE]) && isnan(change->mean[SIDE_NEW]))) {
            AUTO_FREE char *name = change_name_for(change, &unjudged);
            name_list_add(&unjudged, "'%.200s'", name);
        }
    }
    if (unjudged.count)
        warnings_add(&comparison->warnings, WARN_GATE_CANNOT_JUDGE, metric->about->name, unjudged.text);
    return metric->gated || leaves_wall
               ? NULL
               : heap_format("cannot gate on %s: no unit that is in both sides and passes the filters "
                             "has figures that can be tested; check the filters, or record repeats",
                             metric->about->name);
}

bool gates_need_threads(const struct comparison *comparison)
{
    const struct series *newer = comparison->sides[SIDE_NEW];
    return gate_on(comparison->options, newer->table.metrics.items[METRIC_TIME].name) &&
           newer->threads > newer->runs;
}

char *gates_choose(struct comparison *comparison)
{
    VECTOR_EACH(gate, &comparison->options->gates) {
        struct compared_metric *metric = comparison_metric(comparison, gate->metric);
        if (!metric)
            return explain_unmeasured(comparison, gate);
        metric->gate = gate;
        metric->outcome = comparison->outcome = OUTCOME_PASS;
        char *error = choose_changes(comparison, metric);
        if (error)
            return error;
    }
    return NULL;
}

static bool is_above(const struct gate *gate, double base, double newer)
{
    return newer - base > (gate->percent / 100 + ROUNDING) * base;
}

/* Of the whole. That is a sum over threads, so a serial unit's time is also set against the wall time. */
static double share_of(const struct comparison *comparison, const struct compared_metric *metric,
                       const struct change *change)
{
    double share = metric_share(metric, change->mean[SIDE_NEW]);
    const struct change *wall = comparison_wall(comparison);
    if (!wall || !is_time(comparison, metric) || change->kind != ROW_UNIT)
        return share;
    double busiest_ns = change->units[SIDE_NEW]->busiest_ns / (double)comparison->sides[SIDE_NEW]->runs;
    return fmax(share, busiest_ns / fmax(wall->mean[SIDE_BASE], wall->mean[SIDE_NEW]));
}

/* A unit that stays on one thread pays for the others by waiting for them, and a little by contention. */
static bool is_price_of_threads(const struct comparison *comparison, const struct change *change)
{
    const struct series *base = comparison->sides[SIDE_BASE];
    const struct series *newer = comparison->sides[SIDE_NEW];
    const struct change *wall = comparison_wall(comparison);
    return wall && wall->verdict == CHANGE_FALL &&
           (change->is_inside_assisted || change->difference < NEGLIGIBLE_SHARE * wall->mean[SIDE_BASE]) &&
           is_above(change->gated_by->gate, (double)base->threads / (double)base->runs,
                    (double)newer->threads / (double)newer->runs);
}

/* More threads run it, and either the busiest of them spends no longer in it or the command is faster. */
static bool is_on_more_threads(const struct comparison *comparison, const struct change *change)
{
    double threads[SIDE_COUNT];
    double busiest_ns[SIDE_COUNT];
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        threads[side] = change->units[side]->threads / (double)comparison->sides[side]->runs;
        busiest_ns[side] = change->units[side]->busiest_ns / (double)comparison->sides[side]->runs;
    }
    const struct gate *gate = change->gated_by->gate;
    const struct change *wall = comparison_wall(comparison);
    return is_above(gate, threads[SIDE_BASE], threads[SIDE_NEW]) &&
           (!is_above(gate, busiest_ns[SIDE_BASE], busiest_ns[SIDE_NEW]) ||
            (wall && wall->verdict == CHANGE_FALL));
}

/* Its async spans overlap more, and are over sooner. */
static bool is_over_sooner(const struct comparison *comparison, const struct change *change)
{
    const struct compared_metric *wall = comparison_metric(comparison, WALL_METRIC);
    for (size_t i = 0; wall && i < wall->changes.count; i++)
        if (wall->changes.items[i].name_order == change->name_order)
            return wall->changes.items[i].verdict == CHANGE_FALL;
    return false;
}

static enum outcome judge(const struct comparison *comparison, const struct compared_metric *metric,
                          const struct change *change)
{
    if (!is_above(change->gated_by->gate, change->mean[SIDE_BASE], change->mean[SIDE_NEW]))
        return OUTCOME_PASS;
    if (change->kind == ROW_UNIT && is_time(comparison, metric) &&
        (is_price_of_threads(comparison, change) || is_on_more_threads(comparison, change) ||
         is_over_sooner(comparison, change)))
        return OUTCOME_PARALLEL;
    if (change->verdict == CHANGE_RISE)
        return OUTCOME_FAIL;
    /* Among hundreds of tiny units, some are always above the threshold by chance. */
    bool is_chosen = change->table->query.include || comparison->options->has_min_percent;
    return !is_chosen && share_of(comparison, metric, change) < NEGLIGIBLE_SHARE ? OUTCOME_NEGLIGIBLE
                                                                                 : OUTCOME_INCONCLUSIVE;
}

static void count_outcome(struct comparison *comparison, struct change *change)
{
    struct compared_metric *gate = change->gated_by;
    gate->outcomes[change->outcome]++;
    enum outcome outcome = change->outcome < OUTCOME_INCONCLUSIVE ? OUTCOME_PASS : change->outcome;
    gate->outcome = outcome > gate->outcome ? outcome : gate->outcome;
    comparison->outcome = outcome > comparison->outcome ? outcome : comparison->outcome;
    if (outcome != OUTCOME_INCONCLUSIVE)
        return;
    uint64_t runs = min_u64(comparison->sides[SIDE_BASE]->runs, comparison->sides[SIDE_NEW]->runs);
    change->runs_needed = max_u64(runs_to_find(change->effect, change->level), runs + 1);
    gate->runs_needed = max_u64(gate->runs_needed, change->runs_needed);
}

void gates_judge(struct comparison *comparison)
{
    VECTOR_EACH(metric, &comparison->metrics) {
        VECTOR_EACH(change, &metric->changes) {
            if (!change->gated_by)
                continue;
            change->outcome = judge(comparison, metric, change);
            count_outcome(comparison, change);
        }
    }
}
