#include "unit.h"

#include <stdlib.h>

#include "format/archive/sums.h"

TEST(a_misuse_of_a_later_release_is_skipped)
{
    struct sums written = {.spans = 7};
    *VECTOR_PUSH(&written.misuses.counts) = (struct misuse_count){MISUSE_COUNT + 1, 1, 2};
    *VECTOR_PUSH(&written.misuses.counts) = (struct misuse_count){MISUSE_STRAY_END, 3, 4};
    byte_string stored = {0};
    code_sums(&(struct codec){.out = &stored}, &written);

    struct sums read = {0};
    struct codec codec = {.in = bytes_reader(&stored)};
    code_sums(&codec, &read);
    assert_false(codec.in.failed);
    assert_int_equal(read.misuses.counts.count, 1);
    assert_int_equal(read.misuses.counts.items[0].times, 4);
    assert_int_equal(read.spans, 7);
    sums_free(&written);
    sums_free(&read);
    free(stored.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_misuse_of_a_later_release_is_skipped)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
