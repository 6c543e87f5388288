#include "analysis/compare/gate.h"

#include <math.h>
#include <stdlib.h>

/* A rise of just the threshold passes, however its fraction was rounded. */
#define ROUNDING 1e-12

static char *explain_unmeasured(const struct comparison *comparison, const struct gate *gate,
                                const struct compared_metric *metric)
{
    char *names = NULL;
    VECTOR_EACH(other, &comparison->metrics)
        if (metric_is_in_both(other))
            heap_append(&names, ", ", other->about->name);
    const char *where = metric ? side_names[metric->columns[SIDE_NEW] == NO_METRIC] : "base or new";
    char *message = heap_format(
        "cannot gate on %s: it was not measured in %s; record both with %s, or gate on "
        "what both have: %s",
        gate->metric, where, text_starts_with(gate->metric, ENERGY_METRIC) ? "--sample" : "it in -e",
        names ? names : "nothing");
    free(names);
    return message;
}

/* The cost of a new unit, and of [outside], is judged as a part of its callers and of [all]. */
static bool is_subject(const struct comparison_options *options, const struct change *change, double whole)
{
    if (change->kind != ROW_UNIT)
        return change->kind == ROW_ALL && !options->include && !options->exclude;
    bool is_negligible =
        100 * fmax(change->mean[SIDE_BASE], change->mean[SIDE_NEW]) < options->min_percent * whole;
    return change->is_in[SIDE_BASE] && change->is_in[SIDE_NEW] && !is_negligible;
}

static char *choose_changes(struct comparison *comparison, struct compared_metric *metric)
{
    double whole = 0;
    VECTOR_EACH(change, &metric->changes)
        whole = change->kind == ROW_ALL ? change->mean[SIDE_BASE] : whole;
    struct short_list unjudged = {0};
    VECTOR_EACH(change, &metric->changes) {
        if (!is_subject(comparison->options, change, whole))
            continue;
        /* Async spans and kernels have no self time. */
        bool is_empty = comparison->options->of_self && metric_is_duration(metric->about) &&
                        change->mean[SIDE_BASE] + change->mean[SIDE_NEW] <= 0;
        change->is_gated = change->evidence != EVIDENCE_NONE && !is_empty;
        metric->gated += change->is_gated;
        if (!change->is_gated && !(isnan(change->mean[SIDE_BASE]) && isnan(change->mean[SIDE_NEW])))
            short_list_add(&unjudged, "'%.200s'", change->label);
    }
    if (unjudged.text)
        string_set_take(&comparison->warnings,
                        heap_format("the gate on %s cannot judge %s: a side has no figure, no self time, or "
                                    "only an estimate with no interval",
                                    metric->about->name, unjudged.text));
    free(unjudged.text);
    return metric->gated
               ? NULL
               : heap_format("cannot gate on %s: no unit that is in both sides and passes the filters "
                             "has figures that can be tested; check the filters, or record repeats",
                             metric->about->name);
}

char *gates_choose(struct comparison *comparison)
{
    VECTOR_EACH(gate, &comparison->options->gates) {
        struct compared_metric *found = NULL;
        VECTOR_EACH(metric, &comparison->metrics)
            found = !found && strcmp(metric->about->name, gate->metric) == 0 ? metric : found;
        if (!found || !metric_is_in_both(found))
            return explain_unmeasured(comparison, gate, found);
        found->gate = gate;
        char *error = choose_changes(comparison, found);
        if (error)
            return error;
    }
    return NULL;
}

void gates_judge(struct comparison *comparison)
{
    VECTOR_EACH(metric, &comparison->metrics) {
        VECTOR_EACH(change, &metric->changes) {
            change->fails =
                change->is_gated && change->verdict == CHANGE_RISE &&
                change->difference > (metric->gate->percent / 100 + ROUNDING) * change->mean[SIDE_BASE];
            metric->failures += change->fails;
        }
        comparison->failures += metric->failures;
    }
}
