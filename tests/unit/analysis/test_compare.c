#include "unit.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "analysis/compare/comparison.h"
#include "analysis/compare/statistics.h"

#define UNITS 200

static void assert_near(double value, double expected, double share)
{
    if (!(fabs(value - expected) <= share * fabs(expected)))
        fail_msg("%.12g is not %.12g", value, expected);
}

/* The expected values of these two are SciPy's t.sf and t.ppf. */
TEST(tails_are_those_of_students_distribution)
{
    assert_near(student_tails(0.5, 1), 0.7048327646991336, 1e-9);
    assert_near(student_tails(-2, 2.5), 0.157391495757966, 1e-9);
    assert_near(student_tails(11, 18), 2.0208346264958653e-09, 1e-9);
    assert_near(student_tails(40, 9.3), 9.992293099385209e-12, 1e-9);
    assert_near(student_tails(0.1, 300), 0.9204111176444636, 1e-9);
    assert_near(student_tails(6, 1e5), 1.979929455601766e-09, 1e-7);
    assert_near(student_tails(1.959963984540054, INFINITY), 0.05, 1e-9);
    assert_near(student_tails(0, 5), 1, 0);
    assert_near(student_tails(1e200, 5), 0, 0);
}

TEST(margins_are_those_of_students_distribution)
{
    assert_near(student_95(1), 12.706204736432095, 1e-8);
    assert_near(student_95(2), 4.302652729911275, 1e-8);
    assert_near(student_95(9), 2.2621571627409915, 1e-8);
    assert_near(student_95(17.5), 2.105232972227882, 1e-8);
    assert_near(student_95(1000), 1.9623390808264074, 1e-8);
}

TEST(holm_steps_down_and_never_reorders)
{
    double p[] = {0.01, 0.04, 0.03, 0.005, 0.9};
    double expected[] = {0.04, 0.09, 0.09, 0.025, 0.9};
    adjust_family((struct hypothesis[]){{p, 1}, {p + 1, 1}, {p + 2, 1}, {p + 3, 1}, {p + 4, 1}},
                  ARRAY_SIZE(p));
    for (size_t i = 0; i < ARRAY_SIZE(p); i++)
        assert_near(p[i], expected[i], 1e-12);
}

TEST(holm_shares_the_level_by_weight)
{
    /* In the order of p / weight, each is multiplied by the weight that is left over its own. */
    double p[] = {0.01, 0.02, 0.2};
    double expected[] = {0.01 * 2 / 1, 0.02 * 10 / 8, 0.2};
    expected[0] = fmax(expected[0], expected[1]);
    adjust_family((struct hypothesis[]){{p, 1}, {p + 1, 8}, {p + 2, 1}}, ARRAY_SIZE(p));
    for (size_t i = 0; i < ARRAY_SIZE(p); i++)
        assert_near(p[i], expected[i], 1e-12);
}

/* Cohen's tables give 17, 26, 64 and 394 a side for these differences, in standard deviations of one run. */
TEST(the_runs_needed_are_those_of_a_power_table)
{
    assert_in_range(runs_to_find(1.0 / M_SQRT2, 0.05), 16, 18);
    assert_in_range(runs_to_find(0.8 / M_SQRT2, 0.05), 25, 27);
    assert_in_range(runs_to_find(0.5 / M_SQRT2, 0.05), 63, 65);
    assert_in_range(runs_to_find(0.2 / M_SQRT2, 0.05), 392, 395);
}

TEST(equal_values_have_no_variance_however_large)
{
    struct moments moments = {0};
    for (int i = 0; i < 10; i++)
        moments_add(&moments, 123456789012345.0, 1);
    assert_true(moments.squares == 0 && moments.mean == 123456789012345.0);
}

static double uniform(void)
{
    return 1 - drand48();
}

static double normal(void)
{
    double radius = sqrt(-2 * log(uniform()));
    return radius * cos(2 * M_PI * uniform());
}

/* Each of these gives the factor by which one run's cost differs. */
static double steady(void)
{
    return 1 + 0.02 * normal();
}

/* A run is now and then much slower, and never much faster. */
static double skewed(void)
{
    return 1 + 0.02 * exp(normal());
}

static double log_normal(void)
{
    return exp(0.2 * normal());
}

/* Each of these gives a unit's time, before all are scaled. */
static double evenly_spaced(int unit)
{
    return 1 + 5 * unit;
}

static double alike(int unit)
{
    (void)unit;
    return 1;
}

static double zipf(int unit)
{
    return 1.0 / (1 + unit);
}

static double a_few_dear(int unit)
{
    return unit % 25 ? 1 : 100;
}

struct experiment {
    uint64_t runs[SIDE_COUNT];
    double (*noise)(void);
    double threshold;
    double rise; /* of one unit, a different one in each trial */
    int trials;
    double (*cost)(int unit); /* evenly spaced if it is NULL */
    double share;             /* of that unit in the base's time, unless it is 0 */
};

static char names[UNITS][8];

/* A run's figures, by row. The last row is [all]. */
static double times_ns[UNITS + 1];

static struct figure time_of(const struct result *run, uint32_t row, uint32_t metric)
{
    uint64_t ns = (uint64_t)times_ns[row];
    if (metric == run->wall && row < UNITS)
        return (struct figure){.is_absent = true};
    return (struct figure){METHOD_EXACT, .has_self = true, .measured = 1, .total = ns, .self = ns};
}

static const struct result *run_of_times(void)
{
    static const struct result_source source = {.figure = time_of};
    static struct result run = {.source = &source};
    if (run.rows.count)
        return &run;
    result_take_metric(&run, &(struct metric){"time", "time", .is_elapsed = true});
    result_take_metric(&run, &(struct metric){WALL_METRIC, "time", .is_elapsed = true});
    VECTOR_PUSH(&run.groups)->heading = "";
    VECTOR_PUSH(&run.steps)->unit = "";
    for (uint32_t unit = 0; unit < UNITS; unit++) {
        *VECTOR_PUSH(&run.steps) = (struct path_step){names[unit], .depth = 1};
        result_add_row(&run, (struct result_row){ROW_UNIT, .step = unit + 1, .parent = NO_ROW, .calls = 1});
    }
    result_add_row(&run, (struct result_row){ROW_ALL, .parent = NO_ROW, .calls = 1});
    return &run;
}

static void make_series(struct series *series, const struct experiment *experiment, enum side side,
                        int planted)
{
    double costs[UNITS];
    double others = 0;
    for (int unit = 0; unit < UNITS; unit++) {
        costs[unit] = 1e8 * (experiment->cost ? experiment->cost : evenly_spaced)(unit);
        others += unit == planted ? 0 : costs[unit];
    }
    if (experiment->share > 0)
        costs[planted] = others * experiment->share / (1 - experiment->share);
    costs[planted] *= side == SIDE_NEW ? 1 + experiment->rise : 1;
    *series = (struct series){0};
    while (series->runs < experiment->runs[side]) {
        times_ns[UNITS] = 0;
        for (int unit = 0; unit < UNITS; unit++) {
            times_ns[unit] = costs[unit] * experiment->noise();
            times_ns[UNITS] += times_ns[unit];
        }
        series_add_run(series, run_of_times());
    }
}

/* With a rise and no share, only a failure of the planted unit counts. */
static bool trial_fails(const struct experiment *experiment, int planted)
{
    static struct series sides[SIDE_COUNT];
    for (enum side side = 0; side < SIDE_COUNT; side++)
        make_series(&sides[side], experiment, side, planted);
    struct comparison_options options = {.gates = {&(struct gate){"time", experiment->threshold}, 1, 1}};
    struct comparison comparison = {{&sides[SIDE_BASE], &sides[SIDE_NEW]}, .options = &options};
    assert_null(comparison_build(&comparison));
    assert_int_equal(comparison.metrics.items[METRIC_TIME].gated, UNITS + 1);
    bool fails = (experiment->rise == 0 || experiment->share > 0) && comparison.outcome == OUTCOME_FAIL;
    VECTOR_EACH(change, &comparison.metrics.items[METRIC_TIME].changes)
        fails |= change->outcome == OUTCOME_FAIL &&
                 strcmp(result_unit(change->table, change->row), names[planted]) == 0;
    comparison_free(&comparison);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        series_free(&sides[side]);
    return fails;
}

static double share_failing(struct experiment experiment)
{
    for (int unit = 0; unit < UNITS; unit++)
        snprintf(names[unit], sizeof names[unit], "u%d", unit);
    srand48(1);
    int failures = 0;
    for (int trial = 0; trial < experiment.trials; trial++)
        failures += trial_fails(&experiment, trial % UNITS);
    print_message("the gate failed in %d of %d trials\n", failures, experiment.trials);
    return (double)failures / experiment.trials;
}

TEST(like_against_like_seldom_fails_even_at_a_threshold_of_zero)
{
    /* Theory gives up to 2.5% for the units, and as much for the wall time.
     * None at all would mean that the noise or the gate is broken. */
    double share = share_failing((struct experiment){{10, 10}, steady, 0, .trials = 1000});
    assert_true(share >= 0.005 && share <= 0.05);
    assert_true(share_failing((struct experiment){{10, 10}, steady, 5, .trials = 200}) <= 0.05);
}

TEST(like_against_like_seldom_fails_with_skewed_noise_or_few_runs)
{
    assert_true(share_failing((struct experiment){{10, 10}, skewed, 0, .trials = 300}) <= 0.05);
    assert_true(share_failing((struct experiment){{10, 2}, steady, 0, .trials = 400}) <= 0.05);
    /* This test is exact, so theory gives all of 5%, and 400 trials can show 2% more. */
    assert_true(share_failing((struct experiment){{10, 1}, steady, 0, .trials = 400}) <= 0.07);
}

TEST(a_planted_rise_is_caught)
{
    assert_true(share_failing((struct experiment){{10, 10}, steady, 5, 0.10, .trials = 400}) >= 0.95);
}

static double (*const shapes[])(int) = {alike, zipf, a_few_dear};

TEST(a_doubling_of_a_tenth_of_the_time_fails_in_five_noisy_runs)
{
    for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
        assert_true(share_failing((struct experiment){{5, 5}, log_normal, 5, 1, 400, shapes[i], 0.1}) >=
                    0.95);
}

TEST(no_change_seldom_fails_in_five_noisy_runs)
{
    for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
        assert_true(share_failing((struct experiment){{5, 5}, log_normal, 5, 0, 400, shapes[i], 0.1}) <=
                    0.05);
    assert_true(share_failing((struct experiment){{5, 5}, log_normal, 0, 0, 400, alike, 0.1}) <= 0.05);
}

TEST(a_fall_and_a_rise_below_the_threshold_pass)
{
    assert_true(share_failing((struct experiment){{10, 10}, steady, 0, -0.10, .trials = 50}) == 0);
    assert_true(share_failing((struct experiment){{10, 10}, steady, 15, 0.10, .trials = 50}) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tails_are_those_of_students_distribution),
        cmocka_unit_test(margins_are_those_of_students_distribution),
        cmocka_unit_test(holm_steps_down_and_never_reorders),
        cmocka_unit_test(equal_values_have_no_variance_however_large),
        cmocka_unit_test(like_against_like_seldom_fails_even_at_a_threshold_of_zero),
        cmocka_unit_test(like_against_like_seldom_fails_with_skewed_noise_or_few_runs),
        cmocka_unit_test(a_planted_rise_is_caught),
        cmocka_unit_test(holm_shares_the_level_by_weight),
        cmocka_unit_test(the_runs_needed_are_those_of_a_power_table),
        cmocka_unit_test(a_doubling_of_a_tenth_of_the_time_fails_in_five_noisy_runs),
        cmocka_unit_test(no_change_seldom_fails_in_five_noisy_runs),
        cmocka_unit_test(a_fall_and_a_rise_below_the_threshold_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
