#include "unit.h"

#include <string.h>

#include "base/text.h"
#include "base/text/suggest.h"

static const char *escaped(const char *text, enum text_medium medium)
{
    static char out[64];
    text_escape(out, sizeof out, text, medium);
    return out;
}

TEST(valid_utf8_is_kept)
{
    assert_string_equal(escaped("größe 卷积 🙂", TEXT_TERMINAL), "größe 卷积 🙂");
}

TEST(invalid_utf8_is_escaped_byte_by_byte)
{
    assert_string_equal(escaped("a\xff", TEXT_UTF8), "a\\xff");
    assert_string_equal(escaped("\xc0\xaf", TEXT_UTF8), "\\xc0\\xaf");          /* overlong */
    assert_string_equal(escaped("\xed\xa0\x80", TEXT_UTF8), "\\xed\\xa0\\x80"); /* surrogate */
    assert_string_equal(escaped("\xe2\x82", TEXT_UTF8), "\\xe2\\x82");          /* cut off */
}

TEST(a_control_is_found_anywhere_in_a_long_text)
{
    char text[600] = "";
    for (size_t at = 0; at < sizeof text - 1; at++) {
        memset(text, '~', sizeof text - 1);
        assert_int_equal(text_printable_length(text, at), at);
        text[at] = "\0\x1f\x7f\x80"[at % 4];
        assert_int_equal(text_printable_length(text, SIZE_MAX), at);
        assert_int_equal(text_is_plain(text, ','), !text[at]);
        text[at] = "\","[at % 2];
        assert_false(text_is_plain(text, ','));
    }
}

TEST(controls_depend_on_the_medium)
{
    assert_string_equal(escaped("\x1b[m\n", TEXT_TERMINAL), "\\x1b[m\\x0a");
    assert_string_equal(escaped("\x1b[m\n", TEXT_CELL), "\\x1b[m\n");
    assert_string_equal(escaped("\x1b[m\n", TEXT_UTF8), "\x1b[m\n");
    assert_string_equal(escaped("\xc2\x9b", TEXT_TERMINAL), "\\xc2\\x9b");
}

TEST(a_full_buffer_ends_at_a_character)
{
    char out[4];
    assert_int_equal(text_escape(out, sizeof out, "éé", TEXT_UTF8), 2);
    assert_string_equal(out, "é");
}

TEST(numbers_are_whole_and_in_range)
{
    uint64_t value = 0;
    assert_true(text_to_u64("18446744073709551615", &value));
    assert_true(value == UINT64_MAX);
    assert_true(text_to_u64("0xFf", &value));
    assert_int_equal(value, 255);
    const char *bad[] = {"", "0x", "-1", "1k", "12a", " 1", "18446744073709551616"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_false(text_to_u64(bad[i], &value));
}

TEST(the_nearest_name_is_suggested_only_when_near)
{
    struct suggestion near = {.typed = "cylces"};
    struct suggestion far = {.typed = "bananas"};
    const char *known[] = {"bus-cycles", "cycles", "cs", "branches"};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        suggest_offer(&near, known[i]);
        suggest_offer(&far, known[i]);
    }
    assert_string_equal(near.nearest, "cycles");
    assert_string_equal(far.nearest, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(valid_utf8_is_kept),
        cmocka_unit_test(invalid_utf8_is_escaped_byte_by_byte),
        cmocka_unit_test(a_control_is_found_anywhere_in_a_long_text),
        cmocka_unit_test(controls_depend_on_the_medium),
        cmocka_unit_test(a_full_buffer_ends_at_a_character),
        cmocka_unit_test(numbers_are_whole_and_in_range),
        cmocka_unit_test(the_nearest_name_is_suggested_only_when_near),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
