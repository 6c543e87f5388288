#include "unit.h"

#include <stdlib.h>

#include "base/hash.h"
#include "format/archive/interval_set.h"

#define MOMENTS (1 << 18)
#define ORIGIN 1000000007
#define SETS 3

/* Adds seeded intervals to the sets in turn, and marks each moment that they cover. Returns how many do. */
static uint64_t fill(struct interval_set **sets, size_t set_count, uint64_t seed, uint64_t count,
                     uint64_t longest)
{
    bool *marks = heap_zeroed(MOMENTS + longest, sizeof *marks);
    uint64_t covered = 0;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t start = i * (MOMENTS / count) + hash_u64(seed << 32 | 2 * i) % 2;
        uint64_t end = start + hash_u64(seed << 32 | (2 * i + 1)) % longest;
        interval_set_add(&sets[i % set_count], (struct interval){ORIGIN + start, ORIGIN + end});
        for (uint64_t moment = start; moment < end; marks[moment++] = true)
            covered += !marks[moment];
    }
    free(marks);
    return covered;
}

static struct covered store_and_merge(struct interval_set **sets, size_t set_count, size_t kept)
{
    struct interval_set *sum = NULL;
    for (size_t i = 0; i < set_count; i++) {
        byte_string coded = {0};
        struct interval_set *copy = NULL;
        interval_set_shrink(sets[i], kept);
        code_interval_set(&(struct codec){.out = &coded}, &sets[i]);
        struct codec reading = {.in = bytes_reader(&coded)};
        code_interval_set(&reading, &copy);
        assert_false(reading.in.failed);
        interval_set_merge(&sum, copy);
        interval_set_free(copy);
        interval_set_free(sets[i]);
        free(coded.items);
    }
    struct covered covered = interval_set_measure(sum);
    interval_set_free(sum);
    return covered;
}

static void assert_exactly(struct covered covered, uint64_t length)
{
    assert_int_equal(covered.low, length);
    assert_int_equal(covered.high, length);
}

TEST(a_few_intervals_from_several_sets_have_their_exact_length)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct interval_set *sets[SETS] = {0};
        uint64_t length = fill(sets, SETS, seed, 1000, 600);
        assert_exactly(store_and_merge(sets, SETS, 1000), length);
    }
}

TEST(any_number_in_order_have_their_exact_length)
{
    struct interval_set *set = NULL;
    uint64_t length = fill(&set, 1, 1, MOMENTS / 4, 5);
    assert_exactly(store_and_merge(&set, 1, 10), length);
}

TEST(sets_that_have_lost_their_detail_have_bounds_that_hold)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct interval_set *sets[SETS] = {0};
        uint64_t length = fill(sets, SETS, seed, 4096, 20 + 15 * seed);
        struct covered covered = store_and_merge(sets, SETS, seed);
        assert_in_range(length, covered.low, covered.high);
        assert_in_range(covered.likely, covered.low, covered.high);
        assert_true(covered.high <= interval_length(covered.extent));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_few_intervals_from_several_sets_have_their_exact_length),
        cmocka_unit_test(any_number_in_order_have_their_exact_length),
        cmocka_unit_test(sets_that_have_lost_their_detail_have_bounds_that_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
