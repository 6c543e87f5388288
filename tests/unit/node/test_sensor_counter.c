#include "base/clock.h"
#include "node/sampler/sensor_counter.h"
#include "unit.h"

#define JOULE 1000000ULL
#define RAPL_RANGE (262144 * JOULE)
#define TICK_NS (50 * NS_PER_MS)

struct feed {
    struct sensor_channel channel;
    struct sensor_counter counter;
    uint64_t now_ns;
};

static bool next(struct feed *feed, uint64_t raw)
{
    feed->now_ns += TICK_NS;
    return sensor_counter_advance(&feed->counter, &feed->channel, raw, feed->now_ns);
}

TEST(wraps_are_taken_out)
{
    struct feed feed = {.channel.wrap = 12 * JOULE};
    for (uint64_t tick = 0; tick <= 100; tick++)
        assert_true(next(&feed, (3 + 7 * tick) % 12 * JOULE));
    assert_int_equal(feed.counter.gained, 700 * JOULE);
}

TEST(a_reset_is_not_taken_for_a_wrap)
{
    static const uint64_t ranges[] = {0, RAPL_RANGE, 1000 * JOULE};
    for (size_t i = 0; i < ARRAY_SIZE(ranges); i++) {
        struct feed feed = {.channel.wrap = ranges[i]};
        assert_true(next(&feed, 100 * JOULE));
        assert_true(next(&feed, 105 * JOULE));
        assert_false(next(&feed, 1 * JOULE));
        assert_true(next(&feed, 4 * JOULE));
        assert_int_equal(feed.counter.gained, 8 * JOULE);
    }
}

TEST(a_reset_late_in_the_range_makes_up_no_joules)
{
    struct feed feed = {.channel.wrap = RAPL_RANGE};
    assert_true(next(&feed, RAPL_RANGE - 10000 * JOULE));
    assert_false(next(&feed, 0));
    assert_int_equal(feed.counter.gained, 0);
}

TEST(an_absurd_value_adds_nothing)
{
    struct feed feed = {.channel.wrap = RAPL_RANGE};
    assert_true(next(&feed, 5 * JOULE));
    assert_false(next(&feed, UINT64_MAX));
    assert_false(next(&feed, 6 * JOULE));
    assert_int_equal(feed.counter.gained, 0);
}

TEST(a_pause_long_enough_for_a_whole_lap_is_a_gap)
{
    struct feed feed = {.channel.wrap = RAPL_RANGE};
    assert_true(next(&feed, 0));
    assert_true(next(&feed, 10 * JOULE));
    feed.now_ns += 3600 * NS_PER_S;
    assert_false(next(&feed, 500 * JOULE));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wraps_are_taken_out),
        cmocka_unit_test(a_reset_is_not_taken_for_a_wrap),
        cmocka_unit_test(a_reset_late_in_the_range_makes_up_no_joules),
        cmocka_unit_test(an_absurd_value_adds_nothing),
        cmocka_unit_test(a_pause_long_enough_for_a_whole_lap_is_a_gap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
