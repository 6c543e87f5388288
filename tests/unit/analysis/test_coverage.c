/* The real schedule and the real estimator, on simulated costs whose totals are known. */
#include "unit.h"

#include <math.h>

#include "analysis/fold/observations.h"
#include "plan/schedule.h"

#define TRIALS 2000
#define CALLS 300

enum cost {
    CONSTANT,
    ALTERNATING,
    DRIFTING,
    SKEWED,
    HEAVY
};

struct design {
    uint32_t groups;
    uint32_t interval;
    uint64_t call_ns; /* how long a call takes, which decides how many fit in a dwell */
    uint32_t calls;
};

struct outcome {
    double covered; /* each of these is a share of the trials */
    double with_interval;
    double warned;
    double widest; /* as a share of the total */
    double bias;
};

static double uniform(uint64_t *state)
{
    *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
    return ((double)(*state >> 11) + 0.5) / 9007199254740992.0;
}

static double normal(uint64_t *state)
{
    double radius = sqrt(-2 * log(uniform(state)));
    return radius * cos(2 * M_PI * uniform(state));
}

static uint64_t cost_of(enum cost cost, uint32_t call, uint32_t calls, uint64_t *state)
{
    switch (cost) {
    case CONSTANT:
        return 1000;
    case ALTERNATING:
        return call % 2 ? 1500 : 500;
    case DRIFTING:
        return 500 + 1000ULL * call / calls;
    default:
        return (uint64_t)(1000 * exp((cost == SKEWED ? 0.75 : 2.5) * normal(state)));
    }
}

/* Returns the true total, and leaves in `sample` what the first group saw of it. */
static double run_trial(struct design design, enum cost cost, uint64_t seed, struct observations *sample)
{
    struct schedule schedule;
    struct unit_turn turn = {0};
    schedule_init(&schedule, ROTATE_BALANCED, design.interval, (1U << design.groups) - 1, seed);
    uint64_t state = seed * 0x9e3779b97f4a7c15ULL;
    uint64_t dwell_end_ns = UINT64_MAX;
    double truth = 0;
    for (uint32_t call = 0; call < design.calls; call++) {
        uint64_t draws = schedule.draws;
        schedule_begin(&schedule, &turn);
        if (schedule.draws == draws && call * design.call_ns >= dwell_end_ns)
            schedule_end_dwell(&schedule);
        if (schedule.draws != draws && !design.interval)
            dwell_end_ns = call * design.call_ns + schedule_dwell_ns(&schedule, 6000);

        uint64_t count = cost_of(cost, call, design.calls, &state);
        truth += (double)count;
        if (schedule.group == 0)
            observations_add_measured(sample, 1, count, design.call_ns, schedule.draws, design.interval);
        else
            observations_add_unmeasured(sample, 1, design.call_ns);
    }
    observations_finish(sample);
    return truth;
}

static struct outcome simulate(struct design design, enum cost cost)
{
    struct outcome outcome = {0};
    for (uint64_t seed = 1; seed <= TRIALS; seed++) {
        struct observations sample = {0};
        double truth = run_trial(design, cost, seed, &sample);
        assert_true(sample.measured > 0);
        double mean = (double)sample.sum / (double)sample.measured;
        outcome.bias += (mean * design.calls / truth - 1) / TRIALS;
        struct margin margin;
        if (!observations_margin(&sample, &margin))
            continue;
        double low = (mean - margin.below) * design.calls;
        double high = (mean + margin.above) * design.calls;
        outcome.with_interval += 1.0 / TRIALS;
        outcome.covered += (low <= truth && truth <= high) / (double)TRIALS;
        outcome.warned += margin.heavy_tail / (double)TRIALS;
        outcome.widest = fmax(outcome.widest, (high - low) / truth);
    }
    print_message("groups %2u, interval %u, %4u calls of %6u ns, cost %d: covered %5.1f%%, widest %5.1f%%, "
                  "bias %+5.2f%%, warned %4.1f%%\n",
                  design.groups, design.interval, design.calls, (unsigned)design.call_ns, cost,
                  100 * outcome.covered, 100 * outcome.widest, 100 * outcome.bias, 100 * outcome.warned);
    return outcome;
}

TEST(intervals_hold_the_truth_and_are_narrow_at_300_calls)
{
    const struct design designs[] = {
        {2, 1, 1000, CALLS}, {3, 1, 1000, CALLS},   {2, 0, 1000, CALLS},
        {3, 0, 1000, CALLS}, {2, 0, 500000, CALLS},
    };
    for (size_t i = 0; i < ARRAY_SIZE(designs); i++) {
        for (enum cost cost = CONSTANT; cost <= SKEWED; cost++) {
            struct outcome outcome = simulate(designs[i], cost);
            assert_true(outcome.covered >= 0.93);
            assert_true(cost == SKEWED || outcome.widest < 0.25);
            assert_true(fabs(outcome.bias) < 0.01);
            assert_true(outcome.warned < 0.1);
        }
    }
}

TEST(intervals_hold_with_many_groups_long_intervals_and_bursts_within_one_dwell)
{
    const struct design designs[] = {{12, 1, 1000, CALLS},
                                     {4, 0, 1000, CALLS},
                                     {2, 5, 1000, CALLS},
                                     {2, 0, 100, 3000},
                                     {4, 0, 5000, 3000}};
    for (size_t i = 0; i < ARRAY_SIZE(designs); i++) {
        for (enum cost cost = CONSTANT; cost <= SKEWED; cost++) {
            struct outcome outcome = simulate(designs[i], cost);
            assert_true(outcome.covered >= 0.93);
            assert_true(fabs(outcome.bias) < 0.01);
        }
    }
}

TEST(a_heavy_tail_is_warned_of)
{
    assert_true(simulate((struct design){2, 1, 1000, CALLS}, HEAVY).warned > 0.8);
}

TEST(too_few_measurements_give_no_interval)
{
    assert_true(simulate((struct design){2, 1, 1000, 14}, DRIFTING).with_interval == 0);
}

/* For 1 to 10 the textbook has 5.5 +- 2.262 * 3.0277 / sqrt(10). */
TEST(a_symmetric_sample_gets_students_interval)
{
    struct observations sample = {0};
    for (uint64_t i = 1; i <= 10; i++)
        observations_add_measured(&sample, 1, i, 1, i, 1);
    observations_finish(&sample);
    struct margin margin;
    assert_true(observations_margin(&sample, &margin));
    assert_float_equal(margin.below, 2.1659, 0.001);
    assert_float_equal(margin.above, 2.1659, 0.001);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(intervals_hold_the_truth_and_are_narrow_at_300_calls),
        cmocka_unit_test(intervals_hold_with_many_groups_long_intervals_and_bursts_within_one_dwell),
        cmocka_unit_test(a_heavy_tail_is_warned_of),
        cmocka_unit_test(too_few_measurements_give_no_interval),
        cmocka_unit_test(a_symmetric_sample_gets_students_interval),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
