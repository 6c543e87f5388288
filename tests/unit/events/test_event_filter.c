#include "unit.h"

#include <string.h>

#include "base/text/filter.h"
#include "base/text/pcre2_abi.h"

#if __has_include(<pcre2.h>)
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#endif

static bool matches(const char *pattern, const char *name)
{
    char error[256];
    struct filter *filter = filter_compile(pattern, error, sizeof error);
    if (!filter && strstr(error, "install"))
        SKIP("PCRE2 is not installed");
    assert_non_null(filter);
    bool matched = filter_matches(filter, name);
    filter_free(filter);
    return matched;
}

TEST(a_search_is_unanchored)
{
    assert_true(matches("conv", "aten::conv2d"));
    assert_false(matches("^conv", "aten::conv2d"));
    assert_true(matches("", "anything"));
}

TEST(classes_work_on_characters)
{
    assert_true(matches("^\\w+::conv\\dd$", "aten::conv2d"));
    assert_true(matches("^\\w{5}$", "größe"));
    assert_false(matches("\\d", "relu"));
}

TEST(patterns_mean_what_they_do_in_ecmascript)
{
    assert_true(matches("\\bgemm\\s\\S", "fast gemm 2"));
    assert_false(matches("\\bgemm", "sgemm"));
    assert_true(matches("^\\u0067r\\u00f6\\xdfe$", "größe"));
    assert_true(matches("^a[^]b$", "a\nb"));
    assert_false(matches("a[]", "a]"));
    assert_false(matches("a$", "a\n"));
    assert_true(matches("^(x)?\\1y$", "y"));
}

TEST(a_name_may_be_invalid_utf8)
{
    assert_true(matches("conv", "\xff\xfe_conv\xc3"));
    assert_false(matches("relu", "\xff\xfe_conv\xc3"));
}

TEST(a_bad_pattern_says_what_and_where)
{
    assert_true(matches("a", "a"));
    char error[256];
    assert_null(filter_compile("ab(c", error, sizeof error));
    assert_string_equal(error, "missing closing parenthesis at offset 4");
    filter_free(NULL);
}

TEST(our_constants_match_the_real_header)
{
#ifdef PCRE2_MATCH_INVALID_UTF
    assert_int_equal(REGEX_UNICODE_CLASSES, PCRE2_UCP);
    assert_int_equal(REGEX_ALLOW_EMPTY_CLASS, PCRE2_ALLOW_EMPTY_CLASS);
    assert_int_equal(REGEX_ECMASCRIPT_ESCAPES, PCRE2_ALT_BSUX);
    assert_int_equal(REGEX_DOLLAR_ENDS_ONLY, PCRE2_DOLLAR_ENDONLY);
    assert_int_equal(REGEX_MATCH_UNSET_REFERENCE, PCRE2_MATCH_UNSET_BACKREF);
    assert_int_equal(REGEX_UTF, PCRE2_UTF);
    assert_int_equal(REGEX_MATCH_INVALID_UTF, PCRE2_MATCH_INVALID_UTF);
    assert_int_equal(REGEX_ERROR_BAD_OPTIONS, PCRE2_ERROR_BAD_OPTIONS);
#else
    SKIP("PCRE2's header is not installed");
#endif
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_search_is_unanchored),
        cmocka_unit_test(classes_work_on_characters),
        cmocka_unit_test(patterns_mean_what_they_do_in_ecmascript),
        cmocka_unit_test(a_name_may_be_invalid_utf8),
        cmocka_unit_test(a_bad_pattern_says_what_and_where),
        cmocka_unit_test(our_constants_match_the_real_header),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
