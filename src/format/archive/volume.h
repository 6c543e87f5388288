/* Reads back the segments that detail.h has compressed into a volume. */
#ifndef ERGON_FORMAT_ARCHIVE_VOLUME_H
#define ERGON_FORMAT_ARCHIVE_VOLUME_H

#include "format/archive/summary.h"
#include "format/read/scanner.h"

struct volume_reader {
    /* Of the segment that volume_next() has found. */
    char *process_name; /* as in the summary */
    uint64_t start_ns;
    uint32_t lane;
    uint32_t index;
    uint64_t offset; /* in the volume */
    bool is_retired; /* it is no segment, but what detail_append_retired() wrote */

    bool is_listing; /* set it after opening to find retired processes too, and not to read segments */
    const struct run_host *host;
    struct volume volume;
    struct scanner file;
    byte_string item;
    size_t body_at;
    uint64_t bad_bytes;
};

/* Starts at `offset`, which is 0 or a size that the volume once had. Returns false if the volume is gone.
 * Close it in either case. */
bool volume_open(struct volume_reader *reader, const struct run_host *host, const struct volume *volume,
                 uint64_t offset);

/* Moves to the next whole segment. Returns false at the size that the summary gave. */
bool volume_next(struct volume_reader *reader);

/* Hands over that segment's blocks from an offset on, as a scanner whose `error` is -ENODATA. Close it. */
struct scanner volume_take_blocks(struct volume_reader *reader, uint64_t offset);

/* Visits that segment's blocks, once. Returns false if the visitor stopped. */
bool volume_visit(struct volume_reader *reader, const struct lane_visitor *visitor);

/* Adds a message to `damage`, unless that is NULL, if something was left out. */
void volume_close(struct volume_reader *reader, struct string_set *damage);

/* Returns NULL if the volume's checksums hold and it has its size, or else a message for free(). */
char *volume_check(const struct run_host *host, const struct volume *volume);

/* Adds the processes that the volumes have and the summary lacks to the host's listing, so that their
 * archived segments are read as if they were still files. */
void salvage_host(struct run_host *host, const struct summary *summary);

#endif
