#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "format/archive/packed_array.h"

#define WORDS 7
#define ITEMS (PACKED_FROM_ITEMS + 5000)

typedef uint64_t item[WORDS];

/* Zeros, ones, repeats, and numbers of every length. */
static uint64_t any_word(uint64_t seed, uint64_t before)
{
    uint64_t chance = hash_u64(seed);
    return chance % 4 < 2 ? chance % 4 : chance % 4 == 2 ? before : chance >> chance / 4 % 64;
}

static void change(struct packed_array *array, item *plain, size_t index, uint64_t seed)
{
    uint64_t *words = packed_at(array, index);
    assert_memory_equal(words, plain[index], sizeof(item));
    for (size_t i = 0; i < WORDS; i++)
        words[i] = plain[index][i] = seed % 9 ? any_word(seed * WORDS + i, i ? words[i - 1] : 0) : 0;
}

static void it_holds_what_a_plain_array_does(void **state)
{
    (void)state;
    AUTO_FREE item *plain = heap_zeroed(ITEMS, sizeof *plain);
    struct packed_array array = {0};
    for (size_t count = 1; count <= ITEMS; count++) {
        packed_grow(&array, count, sizeof(item));
        change(&array, plain, hash_u64(count) % count, count);
    }
    for (size_t turn = 0; turn < ITEMS; turn++)
        change(&array, plain, hash_u64(~turn) % ITEMS, turn + ITEMS);
    packed_freeze(&array);
    for (size_t turn = 0; turn < 2 * (size_t)ITEMS; turn++)
        assert_memory_equal(packed_at(&array, turn % ITEMS), plain[turn % ITEMS], sizeof(item));
    packed_free(&array);
}

static void an_address_lasts_while_few_other_items_are_used(void **state)
{
    (void)state;
    struct packed_array array = {0};
    packed_grow(&array, ITEMS, sizeof(item));
    for (size_t turn = 1; turn < 200; turn++) {
        size_t index = turn % 3;
        const void *address = packed_at(&array, index);
        for (size_t other = 0; other < PACKED_ADDRESS_LIFE - 1; other++)
            packed_at(&array, 3 + hash_u64(turn * ITEMS + other) % (turn * 100));
        assert_ptr_equal(packed_at(&array, index), address);
        for (size_t other = 0; other < turn * 20; other++)
            packed_at(&array, 3 + hash_u64(turn + other) % (ITEMS - 3));
    }
    packed_free(&array);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_holds_what_a_plain_array_does),
        cmocka_unit_test(an_address_lasts_while_few_other_items_are_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
