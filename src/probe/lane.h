/* A buffer and the segment files that it is emptied into. One thread writes to a lane at a time, and the
 * next thread to start takes it over. */
#ifndef ERGON_PROBE_LANE_H
#define ERGON_PROBE_LANE_H

#include "format/appender.h"
#include "format/buffer.h"
#include "format/records.h"

struct lane {
    uint32_t number;
    uint32_t segment_count;
    uint64_t sequence;
    uint64_t segment_started_ns;
    uint32_t slow_writes;
    uint64_t block_start_ns;
    uint64_t block_end_ns;
    size_t block_size;
    int write_error; /* a negative errno while the buffer keeps a closed block that could not be written */
    struct buffer_file file;
    struct appender segment;
};

/* Needs the recorder's lock. Returns false if there is no memory for a buffer. */
bool lane_create(struct lane *lane, uint32_t number);

/* Whether the records in its buffer would go with the process. */
static inline bool lane_is_private(const struct lane *lane)
{
    return !lane->file.link[0];
}

/* The mapping that holds its buffer, which a forked child lacks. */
static inline void *lane_mapping(const struct lane *lane, size_t *size)
{
    *size = BUFFER_SIZE;
    return lane->file.buffer;
}

/* Starts a block, in place of one that could not be written. Returns where the units of the open spans go. */
uint8_t *lane_open_block(struct lane *lane, const struct spans_prologue *prologue);

/* Writes the block that ends at `end` to a segment and empties the buffer, or else keeps it there. Returns
 * false if no later block could be written either. */
bool lane_close_block(struct lane *lane, const uint8_t *end, const struct clock_anchor *now);

/* Removes the buffer, unless it holds records. */
void lane_retire(struct lane *lane);

#endif
