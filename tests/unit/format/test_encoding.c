#include "unit.h"

#include "format/read/decode.h"
#include "format/record/crc32c.h"

static uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
    return *state ^ *state >> 32;
}

/* Every width is as likely as any other, so that each encoding and each boundary between two is met. */
static uint64_t random_number(uint64_t *state, unsigned most_bits)
{
    uint64_t limit = (1ULL << (next_random(state) % most_bits)) + next_random(state) % 2;
    return next_random(state) % 4 ? next_random(state) % limit : limit - 1;
}

TEST(the_checksum_matches_the_published_vectors)
{
    uint8_t bytes[32] = {0};
    assert_int_equal(crc32c("123456789", 9), 0xe3069283);
    assert_int_equal(crc32c(bytes, sizeof bytes), 0x8a9136aa); /* RFC 3720, B.4 */
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)i;
    assert_int_equal(crc32c(bytes, sizeof bytes), 0x46dd794e);
    for (size_t size = 0; size <= sizeof bytes; size++)
        assert_int_equal(crc32c_portable(bytes, size), crc32c(bytes, size));
}

TEST(a_large_input_has_the_same_checksum_as_byte_by_byte)
{
    static uint8_t bytes[100000];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)next_random(&seed);
    for (size_t size = 16383; size < sizeof bytes; size += size % 1024 == 1 ? 6142 : 1)
        assert_int_equal(crc32c_portable(bytes + 1, size), crc32c(bytes + 1, size));
}

TEST(counts_come_back_as_written)
{
    static struct spans_block block = {.prologue.slot_count = MASK_BITS};
    uint64_t seed = 1;
    for (int i = 0; i < 10000; i++) {
        uint64_t slots = random_number(&seed, 20);
        uint64_t counts[MASK_BITS];
        for (int slot = 0; slot < MASK_BITS; slot++)
            counts[slot] = random_number(&seed, i % 2 ? 17 : 63);
        static uint8_t bytes[RECORD_SIZE_MAX + DECODE_PADDING];
        uint8_t *end = record_put_counts(bytes, slots, counts);
        struct record record = {0};
        block.records = (struct wire_reader){.next = bytes, .end = end};
        assert_true(decode_record(&block, &record) && block.records.next == end);
        assert_true(record.type == RECORD_COUNTS && record.slots == slots);
        for (; slots; slots &= slots - 1)
            assert_int_equal(record.counts[__builtin_ctzll(slots)], counts[__builtin_ctzll(slots)]);
        block.records = (struct wire_reader){.next = bytes, .end = end - 1};
        assert_false(decode_record(&block, &record));
    }
}

TEST(begins_and_ends_come_back_as_written)
{
    static struct spans_block block;
    uint64_t seed = 1;
    for (int i = 0; i < 100000; i++) {
        uint64_t begin_ticks = random_number(&seed, 63);
        uint64_t end_ticks = random_number(&seed, 63);
        uint32_t unit = (uint32_t)random_number(&seed, 31);
        static uint8_t bytes[64];
        uint8_t *end = record_put_end(record_put_begin(bytes, begin_ticks, unit), end_ticks);
        block.records = (struct wire_reader){.next = bytes, .end = end};

        struct record record = {0};
        assert_true(decode_record(&block, &record));
        assert_true(record.type == RECORD_BEGIN && record.ticks == begin_ticks && record.unit == unit);
        assert_true(decode_record(&block, &record));
        assert_true(record.type == RECORD_END && record.ticks == end_ticks);
        assert_false(decode_record(&block, &record));
        assert_false(block.records.failed);
    }
}

TEST(a_span_takes_ten_bytes_with_a_million_units_and_long_stretches)
{
    uint8_t bytes[64];
    assert_int_equal(record_put_end(record_put_begin(bytes, 30000000, 1000000), 500000000) - bytes, 10);
}

TEST(a_record_that_is_cut_off_fails)
{
    static struct spans_block block;
    static uint8_t bytes[64];
    struct record record;
    block.records = (struct wire_reader){.next = bytes, .end = record_put_begin(bytes, 1, 1) - 1};
    assert_false(decode_record(&block, &record));
    assert_true(block.records.failed);
}

/* Their lengths take one, two and three bytes. */
TEST(a_dispatch_of_any_length_reads_back)
{
    static uint8_t later[DISPATCH_LATER_ROOM(EVENTS_MAX)];
    static uint8_t bytes[DISPATCH_SIZE_MAX + sizeof later + DECODE_PADDING];
    static struct spans_block block;
    for (uint32_t events = 1; events <= EVENTS_MAX; events *= 4) {
        struct dispatch dispatch = {.path = 5, .later_counts = later};
        for (uint32_t event = 0; event < events; event++)
            dispatch_add_count(&dispatch, event, UINT64_MAX - event);
        block.records = (struct wire_reader){.next = bytes, .end = record_put_dispatch(bytes, &dispatch)};
        struct record record = {0};
        assert_true(decode_record(&block, &record) && record.type == RECORD_DISPATCH);
        uint32_t seen = 0;
        DISPATCH_EACH_COUNT(count, &record.dispatch)
            seen += count.event == seen && count.value == UINT64_MAX - seen;
        assert_int_equal(seen, events);
        assert_ptr_equal(block.records.next, block.records.end);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_checksum_matches_the_published_vectors),
        cmocka_unit_test(a_large_input_has_the_same_checksum_as_byte_by_byte),
        cmocka_unit_test(counts_come_back_as_written),
        cmocka_unit_test(begins_and_ends_come_back_as_written),
        cmocka_unit_test(a_span_takes_ten_bytes_with_a_million_units_and_long_stretches),
        cmocka_unit_test(a_record_that_is_cut_off_fails),
        cmocka_unit_test(a_dispatch_of_any_length_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
