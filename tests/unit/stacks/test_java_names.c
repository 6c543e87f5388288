/* No test could make a JVM run this many methods in its time, so this one calls what is private. */
#include "unit.h"

#include "stacks/hotspot/hotspot.c" /* NOLINT(bugprone-suspicious-include) */

TEST(names_past_the_limit_share_one_frame_and_known_ones_keep_theirs)
{
    struct hotspot *hotspot = hotspot_new();
    for (int i = 0; i < 65536 + 10; i++) {
        AUTO_FREE char *name = heap_format("A.m%d", i);
        assert_string_equal(frame_named(hotspot, name)->function, i < 65536 ? name : "[other Java methods]");
    }
    assert_string_equal(frame_named(hotspot, "A.m7")->function, "A.m7");
    hotspot_free(hotspot);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_past_the_limit_share_one_frame_and_known_ones_keep_theirs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
