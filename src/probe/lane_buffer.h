/* Gives lanes their buffers, within ergon's share of the process's address space and mappings.
 *
 * A buffer is shared memory behind a link in the run, so it outlives a kill. A mapped file on disk would
 * fault again after each writeback, and can raise SIGBUS when a copy-on-write disk is full. Buffers start
 * small and share pools, because a container's /dev/shm is 64 MB, and a program that finds it full dies of
 * SIGBUS. */
#ifndef ERGON_PROBE_LANE_BUFFER_H
#define ERGON_PROBE_LANE_BUFFER_H

#include "format/record/buffer.h"

struct shared_pool {
    struct buffer_pool pool;
    uint32_t links; /* that lead to it */
};

struct lane_buffer {
    struct buffer *buffer;
    size_t capacity;                /* of its payload */
    const struct buffer_pool *pool; /* NULL if it is private memory */
    struct shared_pool *linked;     /* where the lane's link leads; NULL if it has none */
    bool is_in_batch;
};

/* These need the recorder's lock. */

/* Gives a new lane a small buffer: a private one, with a warning, if need be. Returns false without memory.
 */
bool lane_buffer_create(struct lane_buffer *own, uint32_t lane);

/* The same for the first lane, in place of its empty buffer in a batch. The process must have its directory.
 */
void lane_buffer_leave_batch(struct lane_buffer *own);

/* Changes an empty buffer for one of the largest size, if there is room to spare or it `is_needed`. */
void lane_buffer_grow(struct lane_buffer *own, uint32_t lane, bool is_needed);

/* Removes the link to a buffer whose records are all in a segment, and with the last link the pool. It stays
 * mapped. */
void lane_buffer_unlink(struct lane_buffer *own, uint32_t lane);

/* In a forked child. */
void lane_buffer_forget_parent(void);

#endif
