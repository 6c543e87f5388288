/* The names are as Node 12 to 20, OpenJDK 17 and its perf agents write them. */
#include "unit.h"

#include "base/text.h"
#include "stacks/jit/code_name.h"

static void expect(const char *text, bool is_java, const char *function, const char *file, uint32_t line)
{
    struct code_name name;
    text_copy(name.text, sizeof name.text, text);
    code_name_parse(&name, is_java);
    assert_string_equal(name.frame.function, function);
    assert_string_equal(name.frame.file ? name.frame.file : "", file);
    assert_int_equal(name.frame.line, line);
}

TEST(a_javascript_function_has_one_name_in_all_tiers)
{
    expect("JS:~fib /a/w.js:3:13", false, "fib", "/a/w.js", 3);
    expect("JS:^fib /a/w.js:3:13", false, "fib", "/a/w.js", 3);
    expect("JS:*fib file:///a/w.js:3:13", false, "fib", "/a/w.js", 3);
    expect("LazyCompile:*fib /a/w.js:3", false, "fib", "/a/w.js", 3);
    expect("JS:~get big /a b/w.js:2:16", false, "get big", "/a b/w.js", 2);
    expect("JS:~get size node:internal/url:20:1", false, "get size", "node:internal/url", 20);
    expect("JS:* /a/w.js:3:108", false, "(anonymous w.js:3)", "/a/w.js", 3);
}

TEST(a_java_method_is_its_class_and_name)
{
    expect("int a.B.f(long, java.lang.String[])", true, "a.B.f", "", 0);
    expect("void a.B$$Lambda$1/0x0000000800c01000.run()", true, "a.B$$Lambda$1.run", "", 0);
    expect("Ljava/lang/String;charAt(I)C", true, "java.lang.String.charAt", "", 0);
    expect("Ljava/lang/String;::charAt", true, "java.lang.String.charAt", "", 0);
}

TEST(other_names_stay_as_they_are)
{
    expect("StubRoutines (2)", true, "StubRoutines (2)", "", 0);
    expect("I2C/C2I adapters(0xb)", true, "I2C/C2I adapters(0xb)", "", 0);
    expect("JS::Run(int) x:1", false, "JS::Run(int) x:1", "", 0);
    expect("RegExp:x(\\d)", false, "RegExp:x(\\d)", "", 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_javascript_function_has_one_name_in_all_tiers),
        cmocka_unit_test(a_java_method_is_its_class_and_name),
        cmocka_unit_test(other_names_stay_as_they_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
