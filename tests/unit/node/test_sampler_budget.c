#include "base/clock.h"
#include "node/sampler/budget.h"
#include "unit.h"

#define PERIOD_NS (50 * NS_PER_MS)

static double share_of_a_core(const struct budget *budget)
{
    double share = 0;
    for (size_t i = 0; i < budget->sensor_count; i++) {
        for (enum batch_kind kind = 0; kind < BATCH_KIND_COUNT; kind++) {
            uint64_t round_ns = budget->sensors[i].round_ns[kind];
            share += (double)round_ns / (double)(budget_stride(budget, kind, round_ns) * budget->period_ns);
        }
    }
    return share;
}

TEST(cheap_sensors_are_all_read_on_every_tick)
{
    struct sensor_costs costs[] = {{{[BATCH_QUICK_ENERGY] = 30000}}, {{[BATCH_QUICK] = 20000}}};
    struct budget budget = {PERIOD_NS, costs, ARRAY_SIZE(costs)};
    assert_int_equal(budget_stride(&budget, BATCH_QUICK_ENERGY, 30000), 1);
    assert_int_equal(budget_stride(&budget, BATCH_QUICK, 20000), 1);
}

TEST(a_large_node_stays_under_half_a_percent_and_keeps_its_quick_energy)
{
    struct sensor_costs costs[] = {
        {{[BATCH_QUICK_ENERGY] = 80000}}, {{[BATCH_SLOW_ENERGY] = 4 * 5000000, [BATCH_QUICK] = 400000}},
        {{[BATCH_SLOW] = 900000}},        {{[BATCH_QUICK] = 200000}},
        {{[BATCH_QUICK] = 30000}},
    };
    struct budget budget = {PERIOD_NS, costs, ARRAY_SIZE(costs)};
    assert_int_equal(budget_stride(&budget, BATCH_QUICK_ENERGY, 80000), 1);
    double share = share_of_a_core(&budget);
    assert_true(share > 0.003 && share < 0.004);
}

TEST(even_the_costliest_counter_is_read_twice_a_minute)
{
    struct sensor_costs costs[] = {{{[BATCH_SLOW_ENERGY] = NS_PER_S}}};
    struct budget budget = {PERIOD_NS, costs, ARRAY_SIZE(costs)};
    assert_int_equal(budget_stride(&budget, BATCH_SLOW_ENERGY, NS_PER_S) * PERIOD_NS, 30 * NS_PER_S);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cheap_sensors_are_all_read_on_every_tick),
        cmocka_unit_test(a_large_node_stays_under_half_a_percent_and_keeps_its_quick_energy),
        cmocka_unit_test(even_the_costliest_counter_is_read_twice_a_minute),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
