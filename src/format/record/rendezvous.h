/* How the ranks of a job meet in one run, and learn which of them ends last. Only exclusive creation is asked
 * of the filesystem, and no rank waits for another. See docs/jobs.md. */
#ifndef ERGON_FORMAT_RECORD_RENDEZVOUS_H
#define ERGON_FORMAT_RECORD_RENDEZVOUS_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct seat_holder {
    uint64_t pid;
    uint64_t wall_ns; /* when it took the seat */
};

/* Creates the job's run in `requested`, or finds it there, and gives its absolute path. Returns 0, -EEXIST if
 * that holds some other run, or another negative errno. */
int rendezvous_meet(const char *requested, uint64_t job_key, char directory[PATH_MAX], uint64_t *id);

/* Each rank enters a run once. Returns 0, or -EEXIST if it has or the job is over, or another negative errno.
 */
int rendezvous_take_seat(const char *run, uint32_t rank, struct seat_holder *holder);

/* Notes that the rank's command could not start. */
void rendezvous_mark_unused(const char *run, uint32_t rank);

/* Counts ranks that have ended, each once in the run's life. `ranks` ascend, and are overwritten. Of all the
 * calls for a job of `size`, the one that completes the count returns true. */
bool rendezvous_count_ended(const char *run, uint32_t *ranks, size_t count, uint32_t size);

/* Admits no more ranks, and removes the seats. Returns whether any rank's command started. Not for libergon.
 */
bool rendezvous_close(const char *run);

#endif
