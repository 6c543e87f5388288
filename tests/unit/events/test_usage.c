#include "unit.h"

#include "base/clock.h"
#include "events/counters/rusage.h"

/* Of a thread that has used 30 ms of CPU time. */
static bool proves_stop(uint64_t switches, uint64_t missed_ms, uint64_t missed_faults)
{
    struct usage usage = {.counts = {[USAGE_CPU_TIME] = 30 * NS_PER_MS, [USAGE_SWITCHES] = switches}};
    return usage_proves_stop(&usage, (30 - missed_ms) * NS_PER_MS, missed_faults);
}

TEST(a_stalled_switch_is_not_a_stop)
{
    assert_false(proves_stop(1, 10, 0));
    assert_false(proves_stop(1, 10, 100));
}

TEST(time_that_no_stall_explains_is_a_stop)
{
    assert_true(proves_stop(0, 10, 0));
    assert_true(proves_stop(1, 10, 5000));
    assert_true(proves_stop(1, 29, 0));
    struct usage brief = {.counts = {[USAGE_CPU_TIME] = 10 * NS_PER_MS, [USAGE_SWITCHES] = 1}};
    assert_true(usage_proves_stop(&brief, 0, 0));
}

TEST(populated_pages_alone_are_not_a_stop)
{
    assert_false(proves_stop(1, 0, 5000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stalled_switch_is_not_a_stop),
        cmocka_unit_test(time_that_no_stall_explains_is_a_stop),
        cmocka_unit_test(populated_pages_alone_are_not_a_stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
