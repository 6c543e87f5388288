/* Keeps the batches of the fold's bursts, and spreads them over the tree. */
#include "analysis/fold/burst.h"

#include <stdatomic.h>
#include <stdlib.h>

/* A slot that is read this often in a block gets a place for the rest of it. */
#define READINGS_TO_MOVE 32

static size_t batch_size(const struct batches *batches)
{
    return sizeof(struct batch) + VECTORS_FOR(batches->moving_count) * sizeof(struct batch_counts);
}

/* The pool's first bytes are left out, so that vectors are aligned. */
static size_t pool_start(const struct batches *batches)
{
    return -(uintptr_t)batches->pool % _Alignof(struct batch);
}

bool batches_have_room(const struct batches *batches)
{
    return batches->of_nodes.used_count < BATCHES_MAX && batches->of_sites.used_count < BATCHES_MAX &&
           pool_start(batches) + batches->pool_used + batch_size(batches) <= sizeof batches->pool;
}

struct batch *batches_add(struct batches *batches, struct batch_index *index, struct batch_entry *entry,
                          uint64_t key, uint32_t number)
{
    struct batch *batch = (struct batch *)&batches->pool[pool_start(batches) + batches->pool_used];
    batches->pool_used += batch_size(batches);
    *batch = (struct batch){.number = number, .time.min = UINT64_MAX};
    for (uint32_t vector = 0; vector < VECTORS_FOR(batches->moving_count); vector++)
        batch->counts[vector] = (struct batch_counts){.min = ~(count_vector){0}};
    *entry = (struct batch_entry){key, batch};
    index->used[index->used_count++] = (uint16_t)(entry - index->entries);
    return batch;
}

static void spread_spans(struct fold *fold, const struct batch *batch)
{
    struct tree *tree = &fold->sums->tree;
    for (uint32_t column = 0; column < fold->cursor.thread.width; column++) {
        if (!burst_tallies(fold, column))
            continue;
        uint32_t place = fold->batches->place_of_column[column];
        uint64_t total = SUM_AT(place, batch, total);
        tally_merge(&tree_tallies(tree, batch->number)[column],
                    &(struct tally){.measured = batch->count,
                                    .total = total,
                                    .once = total - SUM_AT(place, batch, same_unit),
                                    .self = total - SUM_AT(place, batch, children),
                                    .min = SUM_AT(place, batch, min),
                                    .max = SUM_AT(place, batch, max)});
    }
    tree->nodes.items[batch->number].calls += (int64_t)batch->count;
    fold->sums->spans += batch->count;
}

static void spread_stretches(struct fold *fold, const struct batch *batch)
{
    for (uint32_t column = 0; column < fold->cursor.thread.width; column++) {
        struct thread_column *about = &fold->cursor.thread.columns[column];
        about->observed = SUM_AT(fold->batches->place_of_column[column], batch, total);
        about->is_observed = !about->off;
    }
    observe_add(fold, batch->number, batch->count, batch->time.max);
}

static void spread(struct fold *fold, struct batch_index *index,
                   void (*add)(struct fold *, const struct batch *))
{
    for (; index->used_count; index->used_count--) {
        struct batch_entry *entry = &index->entries[index->used[index->used_count - 1]];
        if (entry->batch->count)
            add(fold, entry->batch);
        *entry = (struct batch_entry){0};
    }
}

void batches_flush(struct fold *fold)
{
    if (!fold->batches)
        return;
    spread(fold, &fold->batches->of_nodes, spread_spans);
    spread(fold, &fold->batches->of_sites, spread_stretches);
    fold->batches->pool_used = 0;
}

static void give_places(const struct fold *fold, uint64_t moving_slots)
{
    struct batches *batches = fold->batches;
    memset(batches->place_of_column, NO_PLACE, sizeof batches->place_of_column);
    batches->place_of_column[COLUMN_TIME] = PLACE_OF_TIME;
    for (uint64_t slots = fold->cursor.slots.clocks; slots; slots &= slots - 1)
        batches->place_of_column[fold->cursor.slots.columns[__builtin_ctzll(slots)]] = PLACE_OF_TIME;
    batches->moving_slots = moving_slots;
    batches->moving_count = 0;
    for (uint64_t slots = moving_slots; slots; slots &= slots - 1)
        batches->place_of_column[fold->cursor.slots.columns[__builtin_ctzll(slots)]] =
            (uint8_t)++batches->moving_count;
}

/* Zeroing new ones would be most of the work on a short process. */
static struct batches *_Atomic spare;

void batches_close(struct fold *fold)
{
    struct batches *batches = fold->batches;
    free(batches && !batches->pool_used ? atomic_exchange(&spare, batches) : batches);
}

void batches_start_block(struct fold *fold, const struct spans_block *block)
{
    if (!fold->batches)
        fold->batches = atomic_exchange(&spare, NULL);
    if (!fold->batches)
        fold->batches = heap_zeroed(1, sizeof *fold->batches);
    struct batches *batches = fold->batches;
    bool takes_bursts =
        !fold->is_plain && fold->cursor.slots_are_apart && fold->cursor.thread.width <= BURST_COLUMNS_MAX;
    batches->block = takes_bursts ? block : NULL;
    batches->last_draw = NULL;
    batches->draws_often = false;
    memset(batches->readings, 0, sizeof batches->readings);
    if (takes_bursts)
        give_places(fold, 0);
}

void batches_note_draw(struct fold *fold)
{
    struct batches *batches = fold->batches;
    if (!batches->block)
        return;
    batches_flush(fold);
    const uint8_t *draw = batches->block->records.next;
    batches->draws_often = batches->last_draw && draw - batches->last_draw < DRAWS_APART;
    batches->last_draw = draw;
}

void batches_note_reading(struct fold *fold, uint64_t slots)
{
    struct batches *batches = fold->batches;
    if (!batches->block)
        return;
    uint64_t moving = batches->moving_slots;
    for (slots &= fold->cursor.slots.stored & ~moving; slots; slots &= slots - 1)
        if (++batches->readings[__builtin_ctzll(slots)] >= READINGS_TO_MOVE)
            moving |= slots & -slots;
    if (moving == batches->moving_slots || __builtin_popcountll(moving) >= PLACES_MAX)
        return;
    batches_flush(fold);
    give_places(fold, moving);
}
