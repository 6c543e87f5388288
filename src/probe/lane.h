/* A lane is a buffer and the segment files that it is emptied into. One thread writes to it at a time. When
 * that thread ends, the next to start takes the lane over, so that ten thousand short threads leave few
 * files. */
#ifndef ERGON_PROBE_LANE_H
#define ERGON_PROBE_LANE_H

#include "format/record/appender.h"
#include "format/record/records.h"
#include "probe/lane_buffer.h"

/* Room for one call's records, with up to MASK_BITS slots. */
#define LANE_RESERVE (6UL * RECORD_SIZE_MAX)

struct lane {
    uint32_t number;
    size_t reserve; /* a block counts as full when less than this is left */
    uint32_t segment_count;
    uint64_t sequence;
    uint64_t segment_started_ns;
    uint32_t slow_writes;
    uint64_t full_blocks;
    uint64_t written_ns;
    bool has_first_block; /* the latest block is its thread's first */
    /* The closed blocks that the buffer has: their times, and their bytes with their headers. */
    uint64_t closed_from_ns;
    uint64_t closed_until_ns;
    size_t closed_size;
    size_t written_size; /* of the last write */
    int write_error;     /* a negative errno while they are there because they could not be written */
    struct lane_buffer memory;
    struct appender segment;
};

/* Needs the recorder's lock. Returns false if there is no memory for a buffer. */
bool lane_create(struct lane *lane, uint32_t number);

/* Whether the records in its buffer would go with the process. */
static inline bool lane_is_private(const struct lane *lane)
{
    return !lane->memory.pool;
}

/* The mapping that holds its buffer, which a forked child lacks, or NULL. */
static inline void *lane_mapping(const struct lane *lane, size_t *size)
{
    const struct buffer_pool *pool = lane->memory.pool;
    *size = pool ? pool->size : 0;
    return pool ? pool->memory : NULL;
}

/* Of the open block. */
static inline uint8_t *lane_payload(const struct lane *lane)
{
    return lane->memory.buffer->payload + lane->closed_size;
}

/* Starts a block, in place of one that could not be written, and maybe in another buffer. Signals must be
 * blocked. Returns where the units of the open spans go, or NULL if there is no memory for so many or
 * the run is gone. */
uint8_t *lane_open_block(struct lane *lane, const struct spans_prologue *prologue);

/* Closes the block that ends at `end`, and writes out the buffer. It stays there if that fails, or if it is
 * worth waiting for the next thread's. Returns false if no later block could be written either. */
bool lane_close_block(struct lane *lane, const uint8_t *end, const struct clock_anchor *now);

/* Removes the buffer, unless it holds records. Needs the recorder's lock. */
void lane_retire(struct lane *lane);

#endif
