#include <math.h>

#include "base/clock.h"
#include "node/sensors/steered_counter.h"
#include "unit.h"

#define STEP_NS (100 * NS_PER_MS)
#define STEPS_PER_CORRECTION 50
#define START 1000000

/* 500 W and 100 W in turn, for 3 s each. Returns the worst error of a step that lies within one turn. */
static double follow(struct steered_counter *counter, double power_factor, double *true_energy)
{
    double worst = 0;
    *true_energy = START;
    steered_advance(counter, STEP_NS, 500 * power_factor);
    steered_settle(counter, START);
    for (uint64_t step = 1; step <= 600; step++) {
        double power = (step - 1) / 30 % 2 ? 100 : 500;
        double before = counter->energy;
        *true_energy += power / 10;
        steered_advance(counter, (step + 1) * STEP_NS, power * power_factor);
        if (step % STEPS_PER_CORRECTION == 0)
            steered_correct(counter, (uint64_t)*true_energy);
        assert_true(counter->energy >= before);
        if (step % 30 != 1)
            worst = fmax(worst, fabs((counter->energy - before) / (power / 10) - 1));
    }
    steered_settle(counter, (uint64_t)*true_energy);
    return worst;
}

static void a_biased_power_keeps_its_shape_and_gets_the_counters_total(void **state)
{
    (void)state;
    for (int percent = 94; percent <= 106; percent += 6) {
        struct steered_counter counter = {0};
        double truth = 0;
        assert_true(follow(&counter, percent / 100.0, &truth) < 0.17);
        assert_true(fabs(counter.energy - truth) < 0.01 * (truth - START));
    }
}

static void a_useless_power_leaves_the_counter_in_charge(void **state)
{
    (void)state;
    for (int factor = 0; factor <= 2; factor += 2) {
        struct steered_counter counter = {0};
        double truth = 0;
        follow(&counter, factor, &truth);
        assert_true(fabs(counter.energy - truth) <= (factor ? 0.15 : 0) * (truth - START));
    }
}

static void a_reset_shows(void **state)
{
    (void)state;
    struct steered_counter counter = {0};
    steered_settle(&counter, START);
    steered_correct(&counter, 7);
    assert_int_equal((uint64_t)counter.energy, 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_biased_power_keeps_its_shape_and_gets_the_counters_total),
        cmocka_unit_test(a_useless_power_leaves_the_counter_in_charge),
        cmocka_unit_test(a_reset_shows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
