/* Where closed segments go: into a host's compressed volumes, and to a consumer. See docs/format.md. */
#ifndef ERGON_FORMAT_ARCHIVE_DETAIL_H
#define ERGON_FORMAT_ARCHIVE_DETAIL_H

#include "format/archive/summary.h"

#define LAYOUT_HANDED "%s/handed"            /* host directory */
#define LAYOUT_HANDED_MARK "%s/%u-%u.handed" /* process directory, lane, index */

/* A closed segment. The index after a lane's last stands for the tail that a dead writer left. */
struct segment {
    struct run_process *process;
    uint64_t start_ns; /* of the process */
    const struct run_lane *lane;
    uint32_t index;
};

/* Each of these that returns an int gives 0 or a negative errno. */

/* Replaces `blocks` with the segment's, which may be none. */
int detail_load(const struct segment *segment, byte_string *blocks);

/* Compresses them onto the end of a volume. */
int detail_append(const char *host_directory, struct volume *volume, const struct segment *segment,
                  const byte_string *blocks);

/* Follows a process's last segment with all else that it takes to fold them again. */
int detail_append_retired(const char *host_directory, struct volume *volume,
                          const struct run_process *process, struct process_summary *summary);

/* Removes the volumes that the summary does not list, and cuts the others to their sizes. */
void detail_trim(const char *host_directory, const struct summary *summary);

/* Writes a file that can be reported by itself: the process's meta entries, and the blocks. */
int detail_write_handed(const char *path, uint64_t run_id, const byte_string *meta,
                        const byte_string *blocks);

/* Removes a lane's segments before an index, once the process's meta file is on the disk. */
void detail_remove_segments(const struct run_process *process, const struct run_lane *lane,
                            uint32_t end_segment);

/* Removes its directory, the meta file last, so that what a kill leaves can still be recognised. */
void detail_remove_process(struct run_process *process);

/* Removes each batch that is closed, and whose members have all been removed. */
void detail_remove_batches(const struct run_host *host);

#endif
