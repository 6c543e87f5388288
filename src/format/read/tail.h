/* The reader's side of a buffer: the records that a thread had not yet written to a segment. */
#ifndef ERGON_FORMAT_READ_TAIL_H
#define ERGON_FORMAT_READ_TAIL_H

#include <stdbool.h>

#include "format/record/buffer.h"
#include "format/record/wire.h"

struct tail {
    struct buffer *copy; /* NULL if there was none to read; followed by DECODE_PADDING bytes */
    bool writer_lives;
    bool is_in_run;    /* a copy has taken the place of its link */
    int collect_error; /* a negative errno if a dead writer's buffer could not be moved into the run */
};

/* Takes a consistent copy of the buffer at `link`, in the process directory `directory`. If its writer is
 * dead, it also moves the buffer into the run, so that the run is whole wherever it is taken.
 * Returns 0 or a negative errno. free() the copy. */
int tail_read(struct tail *tail, const char *directory, const char *link, uint64_t run_id);

/* Gives the payloads of a copy's blocks, of which only the last can be open. `*offset` starts as 0. The copy
 * may be NULL. */
bool tail_next_block(const struct buffer *copy, size_t *offset, struct wire_reader *payload);

/* Forgets a copy's gap if that was not written whole. */
void tail_check_gap(struct buffer *copy);

/* Whether the buffer's writer lives. */
bool tail_is_written(const char *link);

/* Whether the buffer is still outside the run though its writer is dead. */
bool tail_is_abandoned(const char *link);

#endif
