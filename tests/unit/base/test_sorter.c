#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "base/containers/sorter.h"

#define RECORDS 5000
#define KEYS 97

struct seen {
    uint64_t count;
    uint64_t key;
    uint32_t arrival;
};

/* A record is its number of arrival, and padding whose size follows from that. */
static void add_records(struct sorter *sorter)
{
    uint8_t data[64] = {0};
    for (uint32_t i = 0; i < RECORDS; i++) {
        memcpy(data, &i, sizeof i);
        uint64_t key = i * 31 % KEYS;
        sorter_add(sorter, (struct sorter_key){key / 10, key % 10}, data, sizeof i + i % 50);
    }
}

static bool check(void *context, struct sorter_key key, const uint8_t *data, size_t size)
{
    struct seen *seen = context;
    struct seen now = {seen->count + 1, key.major * 10 + key.minor, 0};
    memcpy(&now.arrival, data, sizeof now.arrival);
    assert_int_equal(now.key, now.arrival * 31 % KEYS);
    assert_int_equal(size, sizeof now.arrival + now.arrival % 50);
    assert_true(!seen->count || now.key > seen->key || (now.key == seen->key && now.arrival > seen->arrival));
    *seen = now;
    return true;
}

TEST(records_come_by_key_and_then_by_arrival_in_any_memory)
{
    const size_t memories[] = {0, 100000, 1000};
    for (size_t i = 0; i < ARRAY_SIZE(memories); i++) {
        struct sorter sorter = {.memory = memories[i]};
        add_records(&sorter);
        for (int time = 0; time < 2; time++) {
            struct seen seen = {0};
            assert_null(sorter_each(&sorter, check, &seen));
            assert_int_equal(seen.count, RECORDS);
        }
        sorter_free(&sorter);
    }
}

TEST(a_temporary_file_that_fails_is_told)
{
    struct sorter sorter = {.memory = 1000};
    setenv("TMPDIR", "/nonexistent", 1);
    add_records(&sorter);
    char *error = sorter_each(&sorter, check, &(struct seen){0});
    unsetenv("TMPDIR");
    assert_non_null(strstr(error, "/nonexistent"));
    free(error);
    sorter_free(&sorter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_come_by_key_and_then_by_arrival_in_any_memory),
        cmocka_unit_test(a_temporary_file_that_fails_is_told),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
