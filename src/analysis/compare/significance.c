/* Whether a change is more than noise. */
#include "analysis/compare/steps.h"

#include <stdlib.h>

/* A unit's weight stops growing once its spread is this share of the whole, so that one wild or much changed
 * unit does not take the power of all the others. */
#define FULL_SPREAD 0.05

/* Of a cost, where a side is a single run. */
#define ASSUMED_SPREAD 0.2

/* The part of a family's weight that its rows get equally, so that a clear change of a tiny one is found. */
#define EQUAL_PART 0.1

static bool has_zero(const struct costs *costs)
{
    return costs->logs.moments.count < costs->values.count;
}

/* Welch's test of the logarithms. A zero counts as half of the least cost above it on either side. */
static struct test test_logarithms(const struct costs *costs)
{
    double least = INFINITY;
    for (enum side side = 0; side < SIDE_COUNT; side++)
        least = costs[side].logs.moments.count ? fmin(least, costs[side].logs.least) : least;
    struct moments logs[SIDE_COUNT];
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        logs[side] = costs[side].logs.moments;
        moments_add(&logs[side], least - M_LN2, costs[side].values.count - logs[side].count);
    }
    return test_means(&logs[SIDE_BASE], &logs[SIDE_NEW]);
}

/* The same test with the same p, on the scale of logarithms. Both means must be above 0. */
static struct test as_ratio(struct test test, const struct change *change)
{
    double base = change->mean[SIDE_BASE];
    double log_ratio = log1p(change->difference / base);
    double slope = change->difference ? log_ratio / change->difference : 1 / base;
    return (struct test){log_ratio, test.variance * slope * slope, test.margin * slope, test.p};
}

static struct test test_plainly(const struct change *change, const struct costs *costs,
                                struct single_run_noise noise)
{
    if (change->evidence == EVIDENCE_SINGLE)
        return test_difference(change->difference, noise.whole, INFINITY);
    struct test test = test_means(&costs[SIDE_BASE].values, &costs[SIDE_NEW].values);
    return change->evidence == EVIDENCE_ONE_SIDE && noise.disturbance > 0
               ? test_more_cautious(test, test_difference(change->difference, noise.disturbance, INFINITY))
               : test;
}

/* No run's cost may be 0. */
static struct test test_ratio(const struct change *change, const struct costs *costs,
                              struct single_run_noise noise)
{
    if (change->evidence == EVIDENCE_SINGLE)
        return as_ratio(test_plainly(change, costs, noise), change);
    struct test test = test_logarithms(costs);
    if (change->evidence == EVIDENCE_REPEATS || !(noise.disturbance > 0))
        return test;
    return test_more_cautious(
        test, as_ratio(test_difference(change->difference, noise.disturbance, INFINITY), change));
}

/* What is assumed of a single run is a cost, which can be far above a small cost, and is then no ratio. */
static double most_rise(const struct change *change, const struct costs *costs, struct test plain)
{
    double by_difference = change->difference + plain.margin;
    if (change->evidence == EVIDENCE_SINGLE)
        return by_difference;
    struct test logs = test_logarithms(costs);
    return fmax(by_difference, change->mean[SIDE_BASE] * expm1(logs.difference + logs.margin));
}

/* The standard deviation of all runs, of both sides together. It bounds how much a row can have changed. And
 * as it does not depend on which run is on which side, it can weight the test without biasing it. */
static double spread_of(const struct change *change, const struct costs *costs)
{
    const struct moments *base = &costs[SIDE_BASE].values;
    const struct moments *newer = &costs[SIDE_NEW].values;
    struct moments all = *base;
    moments_add(&all, newer->mean, newer->count);
    /* A single run is tested against an assumed variance, and then the spread would bias it. */
    return change->evidence == EVIDENCE_REPEATS ? sqrt((all.squares + newer->squares) / (all.count - 1))
                                                : ASSUMED_SPREAD * all.mean;
}

void significance_test(struct change *change, const struct costs costs[SIDE_COUNT],
                       struct single_run_noise noise)
{
    double base = change->mean[SIDE_BASE];
    double runs[SIDE_COUNT] = {costs[SIDE_BASE].values.count, costs[SIDE_NEW].values.count};
    int repeated = (runs[SIDE_BASE] > 1) + (runs[SIDE_NEW] > 1);
    change->low = change->high = change->p = change->adjusted_p = NAN;
    if (isnan(change->difference) || (!repeated && isnan(noise.whole)))
        return;
    change->evidence = EVIDENCE_SINGLE + repeated;
    change->spread = spread_of(change, costs);
    struct test test = test_plainly(change, costs, noise);
    double size = test.difference;
    if (test.variance > 0 && !has_zero(&costs[SIDE_BASE]) && !has_zero(&costs[SIDE_NEW])) {
        double most = most_rise(change, costs, test);
        test = test_ratio(change, costs, noise);
        size = log1p(change->difference / base);
        /* It is centred on the ratio of the geometric means, which skewed costs move away from that of the
         * means. */
        change->low = fmin(base * expm1(test.difference - test.margin), change->difference);
        change->high = fmax(fmin(base * expm1(test.difference + test.margin), most), change->difference);
    } else {
        change->low = fmax(change->difference - test.margin, -base);
        change->high = change->difference + test.margin;
        if (test.variance > 0 && change->evidence == EVIDENCE_REPEATS) {
            test = test_logarithms(costs);
            size = test.difference;
        }
    }
    /* One wild run can move the mean one way while the others go the other. */
    change->p = change->adjusted_p = test.difference * change->difference < 0 ? 1 : test.p;
    change->effect = size / sqrt(test.variance * 2 / (1 / runs[SIDE_BASE] + 1 / runs[SIDE_NEW]));
}

struct family {
    VECTOR(struct hypothesis) hypotheses;
    VECTOR(struct change *) changes;
    double weight;
};

static void join(struct family *family, struct change *change, double weight)
{
    *VECTOR_PUSH(&family->hypotheses) = (struct hypothesis){&change->adjusted_p, weight};
    *VECTOR_PUSH(&family->changes) = change;
    family->weight += weight;
    change->adjusted_p = change->p;
}

static void settle(struct family *family)
{
    for (size_t i = 0; i < family->changes.count; i++)
        family->changes.items[i]->level = SIGNIFICANCE * family->hypotheses.items[i].weight / family->weight;
    adjust_family(family->hypotheses.items, family->hypotheses.count);
    free(family->hypotheses.items);
    free(family->changes.items);
}

/* What never varied or changed could not have been a false alarm, so it costs the others nothing. */
static bool is_tested(const struct change *change)
{
    return change->evidence && (change->low != 0 || change->high != 0);
}

static bool is_member(const struct change *change, bool only_gated)
{
    return is_tested(change) && change->kind != ROW_ALL && (change->gated_by || !only_gated);
}

static double importance(const struct compared_metric *metric, const struct change *change)
{
    double whole = (metric->whole[SIDE_BASE] + metric->whole[SIDE_NEW]) / 2;
    double share = change->kind == ROW_IDLE ? 0 : fmin(change->spread / fmax(whole, 0), FULL_SPREAD);
    return share * share;
}

/* Their weights add up to 1. */
static void join_units(struct family *family, struct compared_metric *metric, bool only_gated)
{
    double count = 0;
    double sum = 0;
    VECTOR_EACH(change, &metric->changes) {
        count += is_member(change, only_gated);
        sum += is_member(change, only_gated) ? importance(metric, change) : 0;
    }
    VECTOR_EACH(change, &metric->changes)
        if (is_member(change, only_gated))
            join(family, change,
                 EQUAL_PART / count +
                     (1 - EQUAL_PART) * (sum > 0 ? importance(metric, change) / sum : 1 / count));
}

/* Each metric's units are a family, but all that the gates judge are then judged again as one. The whole
 * command is apart from them, so no number of units weakens its test. */
void significance_decide(struct comparison *comparison)
{
    struct family gated_units = {0};
    struct family gated_wholes = {0};
    VECTOR_EACH(metric, &comparison->metrics) {
        struct family units = {0};
        join_units(&units, metric, false);
        settle(&units);
        join_units(&gated_units, metric, true);
        VECTOR_EACH(change, &metric->changes)
            if (change->kind == ROW_ALL && change->gated_by && is_tested(change))
                join(&gated_wholes, change, 1);
    }
    settle(&gated_units);
    settle(&gated_wholes);
    VECTOR_EACH(metric, &comparison->metrics)
        VECTOR_EACH(change, &metric->changes)
            change->verdict = !change->evidence                   ? CHANGE_UNKNOWN
                              : change->adjusted_p > SIGNIFICANCE ? CHANGE_NONE
                              : change->difference > 0            ? CHANGE_RISE
                                                                  : CHANGE_FALL;
}
