/* The fold's fast path. A burst is a run of begins and ends under one group, with nothing else between but
 * counts, labels, amounts and ergon's own stretches (burst.c). Its spans are summed in batches, over only the
 * time and the counts that move, and are spread over the tree's columns later (batches.c). Any other clock
 * has advanced with the time, and any other count has stood still. */
#ifndef ERGON_ANALYSIS_FOLD_BURST_H
#define ERGON_ANALYSIS_FOLD_BURST_H

#include "analysis/fold/count_vector.h"
#include "analysis/fold/fold_state.h"

/* A burst's values have places: first the time, and then each slot that moves, in their order. Those
 * counts are kept in vectors, whose spare elements may hold anything. */
#define PLACES_MAX 16
#define VECTORS_MAX VECTORS_FOR(PLACES_MAX - 1)
#define PLACE_OF_TIME 0
#define NO_PLACE PLACES_MAX

/* A thread with more takes the general path. */
#define BURST_COLUMNS_MAX MASK_BITS

/* Each draw ends the batches, so they gain nothing while draws come within so many bytes of each other. */
#define DRAWS_APART 128

#define BATCHES_MAX 4096
#define BATCH_INDEX_SIZE (4 * BATCHES_MAX)

/* The spans of one node, or the stretches of one site. */
struct batch {
    uint32_t number;   /* of that */
    uint32_t distance; /* up to the nearest span of the same unit, or 0 */
    uint64_t count;
    struct batch_sums {
        uint64_t total;
        uint64_t children;
        uint64_t min;
        uint64_t max;
        uint64_t same_unit;
    } time;
    struct batch_counts {
        count_vector total;
        count_vector children;
        count_vector min;
        count_vector max;
        count_vector same_unit;
    } counts[];
};

struct batch_index {
    struct batch_entry {
        uint64_t key;
        struct batch *batch;
    } entries[BATCH_INDEX_SIZE];
    uint16_t used[BATCHES_MAX];
    uint32_t used_count;
};

struct batches {
    const struct spans_block *block; /* that is being read; NULL if it takes no bursts */
    const uint8_t *last_draw;
    bool draws_often;
    uint64_t moving_slots;
    uint32_t moving_count;
    uint8_t place_of_column[BURST_COLUMNS_MAX];
    uint16_t readings[MASK_BITS]; /* that the general path has met in this block */
    struct batch_index of_nodes;
    struct batch_index of_sites;
    size_t pool_used;
    uint8_t pool[BATCHES_MAX * 256];
};

/* Gives the entry that has the key, or the free one where it belongs. No key is 0. */
ALWAYS_INLINE struct batch_entry *batch_find(struct batch_index *index, uint64_t key)
{
    /* The top bits of one product spread these keys well, and come sooner than hash_u64()'s. */
    uint64_t at = key * 0x9e3779b97f4a7c15ULL / (UINT64_MAX / BATCH_INDEX_SIZE + 1);
    while (UNLIKELY(index->entries[at].key != key) && index->entries[at].key)
        at = (at + 1) % BATCH_INDEX_SIZE;
    return &index->entries[at];
}

bool batches_have_room(const struct batches *batches);

/* Fills a free entry. There must be room. */
struct batch *batches_add(struct batches *batches, struct batch_index *index, struct batch_entry *entry,
                          uint64_t key, uint32_t number);

/* One place of a time and the vectors of counts that go with it; 0 for NO_PLACE. */
#define AT_PLACE(place, time, vectors, field)                                                                \
    ((place) == NO_PLACE ? 0 : (place) == PLACE_OF_TIME ? (time) : COUNT_AT(vectors, field, (place)-1))

/* The same of a batch or a frame. */
#define SUM_AT(place, sums, field) AT_PLACE(place, (sums)->time.field, (sums)->counts, .field)

/* Whether a span of the burst adds to it. */
static inline bool burst_tallies(const struct fold *fold, uint32_t column)
{
    return fold->cursor.thread.columns[column].counted && !fold->cursor.thread.columns[column].off;
}

#endif
