#include "unit.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "analysis/compare/comparison.h"
#include "analysis/compare/student.h"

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
    adjust_family((double *[]){p, p + 1, p + 2, p + 3, p + 4}, ARRAY_SIZE(p));
    for (size_t i = 0; i < ARRAY_SIZE(p); i++)
        assert_near(p[i], expected[i], 1e-12);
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

/* A run is now and then much slower, and never much faster. */
static double skewed(void)
{
    return exp(normal());
}

struct experiment {
    uint64_t runs[SIDE_COUNT];
    double (*noise)(void); /* in steps of 2% */
    double threshold;
    double rise; /* of one unit, a different one in each trial */
    int trials;
};

static char labels[UNITS][8];

static void add_time(struct series *series, const char *label, enum row_kind kind, double ns)
{
    struct figure figure = {METHOD_EXACT, .measured = 1, .total = (uint64_t)ns, true, (uint64_t)ns};
    series_add_figure(series, series_add_unit(series, label, kind, 1), COLUMN_TIME, &figure);
}

/* The units' times span three orders of magnitude. */
static void make_series(struct series *series, const struct experiment *experiment, enum side side,
                        int planted)
{
    *series = (struct series){0};
    profile_start(&series->about, BY_NOTHING);
    while (series->runs < experiment->runs[side]) {
        series->runs++;
        double whole = 0;
        for (int unit = 0; unit < UNITS; unit++) {
            double rise = side == SIDE_NEW && unit == planted ? experiment->rise : 0;
            double ns = 1e5 * (1 + 5 * unit) * (1 + rise) * (1 + 0.02 * experiment->noise());
            add_time(series, labels[unit], ROW_UNIT, ns);
            whole += ns;
        }
        add_time(series, "[all]", ROW_ALL, whole);
    }
}

/* With a rise, only a failure of the planted unit counts. */
static bool trial_fails(const struct experiment *experiment, int planted)
{
    static struct series sides[SIDE_COUNT];
    for (enum side side = 0; side < SIDE_COUNT; side++)
        make_series(&sides[side], experiment, side, planted);
    struct comparison_options options = {.gates = {&(struct gate){"time", experiment->threshold}, 1, 1}};
    struct comparison comparison = {{&sides[SIDE_BASE], &sides[SIDE_NEW]}, .options = &options};
    assert_null(comparison_build(&comparison));
    assert_int_equal(comparison.metrics.items[COLUMN_TIME].gated, UNITS + 1);
    bool fails = false;
    VECTOR_EACH(change, &comparison.metrics.items[COLUMN_TIME].changes)
        fails |= change->fails && (experiment->rise == 0 || strcmp(change->label, labels[planted]) == 0);
    comparison_free(&comparison);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        series_free(&sides[side]);
    return fails;
}

static double share_failing(struct experiment experiment)
{
    for (int unit = 0; unit < UNITS; unit++)
        snprintf(labels[unit], sizeof labels[unit], "u%d", unit);
    srand48(1);
    int failures = 0;
    for (int trial = 0; trial < experiment.trials; trial++)
        failures += trial_fails(&experiment, trial % UNITS);
    print_message("the gate failed in %d of %d trials\n", failures, experiment.trials);
    return (double)failures / experiment.trials;
}

TEST(like_against_like_seldom_fails_even_at_a_threshold_of_zero)
{
    /* Theory gives about 2%. None at all would mean that the noise or the gate is broken. */
    double share = share_failing((struct experiment){{10, 10}, normal, 0, .trials = 1000});
    assert_true(share >= 0.005 && share <= 0.05);
    assert_true(share_failing((struct experiment){{10, 10}, normal, 5, .trials = 200}) <= 0.05);
}

TEST(like_against_like_seldom_fails_with_skewed_noise_or_few_runs)
{
    assert_true(share_failing((struct experiment){{10, 10}, skewed, 0, .trials = 300}) <= 0.05);
    assert_true(share_failing((struct experiment){{10, 2}, normal, 0, .trials = 400}) <= 0.05);
    assert_true(share_failing((struct experiment){{10, 1}, normal, 0, .trials = 400}) <= 0.05);
}

TEST(a_planted_rise_is_caught)
{
    assert_true(share_failing((struct experiment){{10, 10}, normal, 5, 0.10, 400}) >= 0.95);
}

TEST(a_fall_and_a_rise_below_the_threshold_pass)
{
    assert_true(share_failing((struct experiment){{10, 10}, normal, 0, -0.10, 50}) == 0);
    assert_true(share_failing((struct experiment){{10, 10}, normal, 15, 0.10, 50}) == 0);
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
        cmocka_unit_test(a_fall_and_a_rise_below_the_threshold_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
