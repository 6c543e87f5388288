#include "unit.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "plan/iterations.h"

static struct iterations iterations;
static char error[256];

static void assert_ranges(const char *text, const char *expected)
{
    if (!iterations_parse(&iterations, text, error, sizeof error))
        fail_msg("%s: %s", text, error);
    char ranges[256] = "";
    for (uint32_t i = 0; i < iterations.count; i++)
        snprintf(ranges + strlen(ranges), sizeof ranges - strlen(ranges), "(%" PRIu64 " %" PRIu64 ")",
                 iterations.ranges[i].first, iterations.ranges[i].last);
    assert_string_equal(ranges, expected);
}

static void assert_refused(const char *text, const char *part)
{
    assert_false(iterations_parse(&iterations, text, error, sizeof error));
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
        assert_int_equal(iterations_contain(&iterations, call), call == 2 || call == 3 || call == 5);
}

TEST(nothing_means_every_call)
{
    assert_ranges("", "");
    assert_ranges(" [ ] ", "");
    assert_true(iterations_contain(&iterations, 12345));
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
    for (int i = 1; i <= ITERATION_RANGES_MAX + 1; i++) {
        snprintf(adjacent + strlen(adjacent), 8, "%d ", i);
        snprintf(separate + strlen(separate), 8, "%d ", 2 * i);
    }
    assert_ranges(adjacent, "(1 257)");
    assert_refused(separate, "more than 256");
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
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
