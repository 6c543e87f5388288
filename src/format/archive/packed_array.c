#include "format/archive/packed_array.h"

#include <stdlib.h>

#include "format/record/wire.h"

#define SLOTS (4 * PACKED_ADDRESS_LIFE)
#define IN_SLOT (1U << 31)

/* A packed item has two bits for each of its words, and after each four of those their varints. */
enum word_code {
    WORD_ZERO,
    WORD_ONE,
    WORD_REPEATED, /* the last varint again */
    WORD_VARINT,
};

struct packed_store {
    size_t words; /* of an item */
    /* By item: 0 if it is all zero, IN_SLOT plus its slot, or where it starts in `chunks`. */
    VECTOR(uint32_t) places;
    VECTOR(uint64_t) chunks;
    VECTOR(uint32_t) free_chunks; /* by length in words: the first, whose first word is the next; or 0 */

    uint64_t *unpacked; /* by slot */
    struct slot_use {
        size_t item_plus_one;
        uint64_t time;
        uint32_t place; /* where a frozen item still is; or IN_SLOT if it is to be packed */
    } slots[SLOTS];
    uint64_t clock;
    uint32_t last_slot;
    bool is_frozen;
    uint8_t scratch[];
};

static size_t words_of(size_t bytes)
{
    return (bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

static uint32_t take_chunk(struct packed_store *store, size_t length)
{
    uint32_t *first_free = VECTOR_AT(&store->free_chunks, length);
    uint32_t place = *first_free;
    if (place) {
        *first_free = (uint32_t)store->chunks.items[place];
        return place;
    }
    place = (uint32_t)store->chunks.count;
    store->chunks.count += length;
    heap_checked(store->chunks.count < IN_SLOT ? VECTOR_RESERVE(&store->chunks, store->chunks.count) : NULL);
    return place;
}

/* Returns its place. */
static uint32_t pack(struct packed_store *store, const char *item)
{
    uint8_t *out = store->scratch;
    uint64_t last = 0;
    unsigned any_codes = 0;
    for (size_t first = 0, count = store->words; first < count; first += 4) {
        uint8_t *head = out++;
        unsigned codes = 0;
        for (size_t i = 0; i < 4 && first + i < count; i++) {
            uint64_t word;
            memcpy(&word, item + (first + i) * sizeof word, sizeof word);
            enum word_code code = word <= 1      ? (enum word_code)word
                                  : word == last ? WORD_REPEATED
                                                 : WORD_VARINT;
            codes |= code << 2 * i;
            if (code == WORD_VARINT)
                out = wire_put(out, last = word);
        }
        any_codes |= *head = (uint8_t)codes;
    }
    size_t size = (size_t)(out - store->scratch);
    uint32_t place = any_codes ? take_chunk(store, words_of(size)) : 0;
    if (place)
        memcpy(store->chunks.items + place, store->scratch, size);
    return place;
}

/* `item` starts as zero. Unless the array is frozen, the chunk becomes free. */
static void unpack(struct packed_store *store, uint32_t place, char *item)
{
    const uint8_t *start = (const uint8_t *)(store->chunks.items + place);
    struct wire_reader in = {.next = start,
                             .end = (const uint8_t *)(store->chunks.items + store->chunks.count)};
    uint64_t last = 0;
    for (size_t first = 0, count = store->words; first < count; first += 4) {
        char *to = item + first * sizeof last;
        for (unsigned codes = *in.next++; codes; codes >>= 2, to += sizeof last) {
            last = (codes & 3) == WORD_VARINT ? wire_get(&in) : last;
            uint64_t word = (codes & 3) >= WORD_REPEATED ? last : codes & 3;
            memcpy(to, &word, sizeof word);
        }
    }
    if (store->is_frozen)
        return;
    uint32_t *first_free = &store->free_chunks.items[words_of((size_t)(in.next - start))];
    store->chunks.items[place] = *first_free;
    *first_free = place;
}

static char *item_in(const struct packed_store *store, uint32_t slot)
{
    return (char *)(store->unpacked + slot * store->words);
}

/* The slots take turns, but for those that were used in the last 2 * PACKED_ADDRESS_LIFE ticks. */
static NOINLINE uint32_t load(struct packed_store *store, size_t index)
{
    struct slot_use *use = NULL;
    do
        use = &store->slots[store->last_slot = (store->last_slot + 1) % SLOTS];
    while (use->item_plus_one && store->clock - use->time < 2 * PACKED_ADDRESS_LIFE);
    char *item = item_in(store, store->last_slot);
    if (use->item_plus_one) {
        store->places.items[use->item_plus_one - 1] = use->place == IN_SLOT ? pack(store, item) : use->place;
        memset(item, 0, store->words * sizeof(uint64_t));
    }
    uint32_t place = store->places.items[index];
    if (place)
        unpack(store, place, item);
    *use = (struct slot_use){index + 1, ++store->clock, store->is_frozen ? place : IN_SLOT};
    return store->places.items[index] = IN_SLOT + store->last_slot;
}

void *packed_fetch(struct packed_store *store, size_t index)
{
    uint32_t place = store->places.items[index];
    uint32_t slot = (place & IN_SLOT ? place : load(store, index)) - IN_SLOT;
    /* So the clock counts distinct items, however often a few are used. */
    if (store->clock - store->slots[slot].time >= PACKED_ADDRESS_LIFE)
        store->slots[slot].time = ++store->clock;
    return item_in(store, slot);
}

static void start_packing(struct packed_array *array)
{
    size_t words = array->item_size / sizeof(uint64_t);
    struct packed_store *store = array->store = heap_zeroed(1, sizeof *store + words * (WIRE_VARINT_MAX + 1));
    store->words = words;
    store->unpacked = heap_zeroed(SLOTS, array->item_size);
    (void)VECTOR_PUSH(&store->chunks);
    for (size_t index = 0; index < array->count; index++)
        *VECTOR_PUSH(&store->places) = pack(store, array->plain + index * array->item_size);
    free(array->plain);
    array->plain = NULL;
}

void packed_grow(struct packed_array *array, size_t count, size_t item_size)
{
    array->item_size = item_size;
    if (!array->store && item_size && count >= PACKED_FROM_ITEMS)
        start_packing(array);
    array->count = max_u64(array->count, count);
    if (array->store)
        VECTOR_RESERVE(&array->store->places, count);
    else
        array->plain = heap_grow(array->plain, &array->capacity, count, max_u64(item_size, 1));
}

void packed_freeze(struct packed_array *array)
{
    if (array->store)
        array->store->is_frozen = true;
}

void packed_free(struct packed_array *array)
{
    if (array->store) {
        free(array->store->places.items);
        free(array->store->chunks.items);
        free(array->store->free_chunks.items);
        free(array->store->unpacked);
    }
    free(array->store);
    free(array->plain);
    *array = (struct packed_array){0};
}
