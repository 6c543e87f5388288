#include "base/warnings/warning.h"

#include <stdio.h>
#include <string.h>

#include "base/containers/name_list.h"
#include "unit.h"

#define INNER "[NO_ROOM:{cause:only {free:%lu} bytes are left in {file:%.12s}}; {remedy:make room}"
#define OUTER "[NOT_SAVED:'{unit:%s}' was not saved after {seconds:%.1f} s, 100%%: %s"
#define AROUND "(ON_HOST:%s (on {host:%s})"

/* Whole marks, half of one, and the syntax of a row. */
static const char hostile[] = "\x1e[forged:\x1e{unit:x\x1e} {a:%s} \x1e";

static void make(char *out, size_t size, const char *unit)
{
    char inner[256];
    char outer[256];
    warning_format(inner, sizeof inner, INNER, 1UL << 40, "a-very-long-name");
    warning_format(outer, sizeof outer, OUTER, unit, 2.5, inner);
    warning_format(out, size, AROUND, outer, "node1");
}

static void assert_field(const char *warning, const char *field, const char *value)
{
    char text[256];
    assert_string_equal(warning_field(text, sizeof text, warning, field), value);
}

TEST(a_users_text_stays_text)
{
    char warning[512];
    char expected[512];
    make(warning, sizeof warning, hostile);
    assert_true(warning_is(warning, OUTER) && warning_is(warning, INNER) && warning_is(warning, AROUND));
    assert_false(warning_is(warning, "[FORGED:") || warning_is(warning, "[NO:") ||
                 warning_is(warning, "[NO_ROOM_AT_ALL:"));
    assert_field(warning, "unit", hostile);
    assert_field(warning, "cause", "only 1099511627776 bytes are left in a-very-long-");
    assert_field(warning, "host", "node1");
    assert_field(warning, "a", "");
    snprintf(expected, sizeof expected,
             "'%s' was not saved after 2.5 s, 100%%: only 1099511627776 bytes are left in a-very-long-; make "
             "room (on node1)",
             hostile);
    assert_string_equal(warning_text(warning, sizeof warning, warning), expected);
}

TEST(one_that_is_cut_anywhere_has_the_start_of_its_words)
{
    char whole[512];
    make(whole, sizeof whole, hostile);
    size_t length = strlen(whole);
    warning_text(whole, sizeof whole, whole);
    for (size_t size = 1; size <= length + 1; size++) {
        char *cut = test_malloc(size);
        make(cut, size, hostile);
        for (struct warning_part part = {0}; warning_next_part(cut, &part);)
            assert_true(part.rest <= cut + strlen(cut) && part.name[0]);
        warning_text(cut, size, cut);
        assert_memory_equal(cut, whole, strlen(cut));
        test_free(cut);
    }
}

TEST(plain_text_has_no_parts)
{
    const char plain[] = "old \x1e[forged:text";
    char text[64];
    assert_false(warning_next_part(plain, &(struct warning_part){0}));
    assert_string_equal(warning_text(text, sizeof text, plain), plain);
    warning_format(text, sizeof text, AROUND, plain, "a");
    assert_false(warning_is(text, "[FORGED:"));
    assert_string_equal(warning_text(text, sizeof text, text), "old \x1e[forged:text (on a)");
}

TEST(a_list_counts_the_names_that_it_leaves_out)
{
    struct name_list few = {.most = 2};
    struct name_list wide = {0};
    for (int i = 0; i < 5; i++) {
        name_list_add(&few, "%d", i);
        name_list_add(&wide, "%0*d", i < 2 ? 5000 : 1, i);
    }
    assert_string_equal(few.text, "0, 1 and 3 more");
    assert_string_equal(wide.text + strspn(wide.text, "0"), " and 4 more");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_users_text_stays_text),
        cmocka_unit_test(one_that_is_cut_anywhere_has_the_start_of_its_words),
        cmocka_unit_test(plain_text_has_no_parts),
        cmocka_unit_test(a_list_counts_the_names_that_it_leaves_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
