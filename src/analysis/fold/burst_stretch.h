/* How a burst reads the counts of a stretch, and moves its time and sums on. Only burst.c includes this. */
#ifndef ERGON_ANALYSIS_FOLD_BURST_STRETCH_H
#define ERGON_ANALYSIS_FOLD_BURST_STRETCH_H

#include "analysis/fold/burst.h"

/* What changes with every record. No call takes its address, so that it stays in registers. */
struct progress {
    uint64_t ticks; /* these two are since the block's start */
    uint64_t now_ns;
    uint64_t running_ns; /* these are since the burst began */
    count_vector running[VECTORS_MAX];
    count_vector own[VECTORS_MAX];
    count_vector extrapolated[VECTORS_MAX]; /* the thread's, for the slots that move */
};

/* The counts of one stretch. */
struct gains {
    uint64_t read_slots;
    count_vector counts[VECTORS_MAX];
};

/* For each count that moves: its slot's bit if it is a timing slot, and all ones if it is a clock. */
struct clocks {
    count_vector timing_bits[VECTORS_MAX];
    count_vector follows[VECTORS_MAX];
};

/* Each kind of burst has a loop of its own, in which these are constants. */
struct variant {
    uint32_t vectors;
    bool rotates;
    bool reads_clocks;
};

static inline void find_clocks(const struct fold *fold, struct clocks *clocks, count_vector *extrapolated)
{
    const struct slot_masks *masks = &fold->cursor.slots;
    for (uint64_t slots = masks->timing & fold->batches->moving_slots; slots; slots &= slots - 1) {
        int slot = __builtin_ctzll(slots);
        uint32_t index = fold->batches->place_of_column[masks->columns[slot]] - 1U;
        COUNT_AT(clocks->timing_bits, , index) = 1ULL << slot;
        COUNT_AT(clocks->follows, , index) = -(masks->clocks >> slot & 1);
        COUNT_AT(extrapolated, , index) = fold->cursor.thread.extrapolated[slot];
    }
}

/* Turns the readings of timing slots into what they add to this stretch, as cursor_take_reading() does. */
ALWAYS_INLINE void settle_clocks(struct progress *progress, const struct clocks *clocks, struct gains *gains,
                                 uint64_t elapsed_ns, uint32_t vectors)
{
    const count_vector elapsed = (count_vector){0} + elapsed_ns;
    FOR_UNROLLED(vector, vectors) {
        count_vector *gain = &gains->counts[vector];
        count_vector *extrapolated = &progress->extrapolated[vector];
        count_vector unread = WHERE((clocks->timing_bits[vector] & gains->read_slots) == 0);
        count_vector guess = elapsed & clocks->follows[vector] & unread;
        if (gains->read_slots) {
            count_vector taken = *extrapolated & ~unread;
            count_vector most = elapsed | unread;
            *gain = (*gain - taken) & ~WHERE(taken > *gain);
            count_vector_lower(gain, &most);
        }
        *gain += guess;
        *extrapolated = (*extrapolated & unread) + guess;
    }
}

/* Returns the stretch's ns, and adds its counts to `sums`. */
ALWAYS_INLINE uint64_t pass_stretch(struct progress *progress, uint64_t ticks, uint64_t rate,
                                    const struct clocks *clocks, struct gains *gains, count_vector *sums,
                                    struct variant variant)
{
    uint64_t elapsed_ns = clock_ticks_to_ns(progress->ticks += ticks, rate) - progress->now_ns;
    progress->now_ns += elapsed_ns;
    if (variant.reads_clocks)
        settle_clocks(progress, clocks, gains, elapsed_ns, variant.vectors);
    FOR_UNROLLED(vector, variant.vectors)
        sums[vector] += gains->counts[vector];
    return elapsed_ns;
}

/* Returns the record after any counts at `next`; or `next`, if the burst cannot take those. */
ALWAYS_INLINE const uint8_t *read_gains(const uint8_t *next, uint64_t moving_slots, uint32_t moving_count,
                                        struct gains *gains, uint32_t vectors)
{
    if (vectors && LIKELY(is_short_counts_of(next, moving_slots))) {
        const uint8_t *shorts = next + SHORT_COUNTS_HEAD;
        gains->read_slots = moving_slots;
        FOR_UNROLLED(vector, vectors)
            count_vector_widen(&gains->counts[vector], shorts + vector * VECTOR_COUNTS * sizeof(uint16_t));
        return shorts + moving_count * sizeof(uint16_t);
    }
    uint64_t counts[VECTORS_MAX * VECTOR_COUNTS];
    const uint8_t *at =
        vectors && is_counts(*next)
            ? decode_counts(next, moving_slots, vectors * VECTOR_COUNTS, &gains->read_slots, counts)
            : NULL;
    if (!at)
        gains->read_slots = 0;
    FOR_UNROLLED(vector, vectors)
        gains->counts[vector] = at ? COUNT_VECTOR_OF(counts + vector * VECTOR_COUNTS) : (count_vector){0};
    return at ? at : next;
}

#endif
