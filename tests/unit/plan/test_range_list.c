#include "unit.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "plan/range_list.h"

static struct range_list iterations;
static char error[256];
static const struct range_kind *kind = &ranges_of_calls;

static void assert_ranges(const char *text, const char *expected)
{
    if (!range_list_parse(&iterations, kind, text, error, sizeof error))
        fail_msg("%s: %s", text, error);
    char ranges[256] = "";
    for (uint32_t i = 0; i < iterations.count; i++)
        snprintf(ranges + strlen(ranges), sizeof ranges - strlen(ranges), "(%" PRIu64 " %" PRIu64 ")",
                 iterations.ranges[i].first, iterations.ranges[i].last);
    assert_string_equal(ranges, expected);
}

static void assert_refused(const char *text, const char *part)
{
    assert_false(range_list_parse(&iterations, kind, text, error, sizeof error));
    if (!strstr(error, part))
        fail_msg("%s: \"%s\" is not in \"%s\"", text, part, error);
    assert_int_equal(iterations.count, 0);
}

TEST(rocprofv3s_forms_are_read)
{
    assert_ranges("[1, 3, 5, [8-12]]", "(1 1)(3 3)(5 5)(8 12)");
    assert_ranges("[11-14], [4-5]", "(4 5)(11 14)");
    assert_ranges("[[3-6], 1, 13]", "(1 1)(3 6)(13 13)");
    assert_ranges("2-5,9", "(2 5)(9 9)");
    assert_ranges(" [ 2 - 5 ] [9]\r\n", "(2 5)(9 9)");
}

TEST(ranges_that_touch_are_merged)
{
    assert_ranges("5,1,3,9,2-4,5", "(1 5)(9 9)");
    assert_ranges("7-18446744073709551615,18446744073709551615,6", "(6 18446744073709551615)");
}

TEST(both_ends_belong)
{
    assert_ranges("2-3,5", "(2 3)(5 5)");
    for (uint64_t call = 1; call < 8; call++)
        assert_int_equal(range_list_has(&iterations, call), call == 2 || call == 3 || call == 5);
}

TEST(nothing_means_every_call)
{
    assert_ranges("", "");
    assert_ranges(" [ ] ", "");
    assert_true(range_list_has(&iterations, 12345));
}

TEST(a_mistake_is_named)
{
    assert_refused("1,0-3", "numbered from 1");
    assert_refused("5-2", "write 2-5");
    assert_refused("[1,[2-3]", "never closed");
    assert_refused("1-2]", "closes nothing");
    assert_refused("1,x", "at 'x'");
    assert_refused("1.5", "at '.5'");
    assert_refused("-1", "at '-1'");
    assert_refused("1-2-3", "at '-3'");
    assert_refused("1,,2", "at ',2'");
    assert_refused("3-", "at the end");
    assert_refused("18446744073709551616", "too large");
}

TEST(only_separate_ranges_count_towards_the_limit)
{
    static char adjacent[8192];
    static char separate[8192];
    for (int i = 1; i <= CALL_RANGES_MAX + 1; i++) {
        snprintf(adjacent + strlen(adjacent), 8, "%d ", i);
        snprintf(separate + strlen(separate), 8, "%d ", 2 * i);
    }
    assert_ranges(adjacent, "(1 257)");
    assert_refused(separate, "more than 256");
}

TEST(ranks_start_at_0_and_fit_an_int)
{
    kind = &ranges_of_ranks;
    assert_ranges("7,0,5-6,4,9", "(0 0)(4 7)(9 9)");
    assert_ranges("1,0,0-1,2147483646", "(0 1)(2147483646 2147483646)");
    assert_ranges("2,0", "(0 0)(2 2)");
    assert_refused("2147483647", "too large");
    kind = &ranges_of_calls;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rocprofv3s_forms_are_read),
        cmocka_unit_test(ranges_that_touch_are_merged),
        cmocka_unit_test(both_ends_belong),
        cmocka_unit_test(nothing_means_every_call),
        cmocka_unit_test(a_mistake_is_named),
        cmocka_unit_test(only_separate_ranges_count_towards_the_limit),
        cmocka_unit_test(ranks_start_at_0_and_fit_an_int),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
