/* The run directory: its marker file and the names of what it holds. See docs/format.md. */
#ifndef ERGON_FORMAT_RECORD_LAYOUT_H
#define ERGON_FORMAT_RECORD_LAYOUT_H

#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#define FORMAT_VERSION 2

#define LAYOUT_DEFAULT_PARENT "ergon-runs"
#define LAYOUT_JOB_RUN LAYOUT_DEFAULT_PARENT "/job-%s"
#define LAYOUT_JOB "ergon-job" /* the rendezvous, until the last rank ends */
#define LAYOUT_MARKER "ergon-run"
#define LAYOUT_BENCH_MARKER "ergon-bench"
#define LAYOUT_HOST_PREFIX "host-"
#define LAYOUT_META "meta"
#define LAYOUT_SEGMENT "%s/%u-%u.seg" /* process directory, lane, index */
#define LAYOUT_BUFFER "%s/%u.buf"     /* process directory, lane */
#define LAYOUT_SUMMARY "%s/summary"   /* host directory */
#define LAYOUT_BATCH_PREFIX "batch-"  /* then, in hexadecimal, its maker's pid and a random byte */
#define LAYOUT_BATCH_MEMBER "%" PRIu32 ".%" PRIu64 /* its pid and start: its name, and its directory's */
#define LAYOUT_VOLUME_PREFIX "detail-"
#define LAYOUT_VOLUME "%s/" LAYOUT_VOLUME_PREFIX "%u" /* host directory, number */
#define LAYOUT_NODE_LOCK "%s/node-%u.lock"            /* host directory, user */
#define LAYOUT_NODE_SOCKET "%s/node-%u.socket"
#define LAYOUT_ENDED_RANKS "%s/node-%u.ended"

struct run_marker {
    uint64_t version;
    uint64_t id;
    uint64_t created_wall_ns;
    uint64_t creator_pid;
    uint64_t job_key;         /* 0 unless the ranks of a job share the run */
    uint64_t clock_offset_ns; /* of its creator's time namespace */
};

/* Returns 0, -ENOENT where there is no run, -EBADMSG for a damaged marker, or another negative errno.
 * Only `version` and `created_wall_ns` are read from the marker of a newer format. */
int layout_read_marker(const char *directory, struct run_marker *marker);

/* Whether a run whose marker has been read is this user's, and so safe to join. */
bool layout_run_is_own(const char *directory);

/* Finds the number after `key` in a marker's text. */
bool layout_marker_field(const char *text, const char *key, uint64_t *value);

/* Creates `requested` if need be, or a new numbered directory if that is NULL, and gives its absolute path.
 * Returns 0, -EPERM if another user has put it there, or another negative errno. */
int layout_make_directory(const char *requested, char directory[PATH_MAX]);

/* Starts a run in `requested`, or in a new numbered directory if that is NULL, and gives its absolute path.
 * Returns 0, -EEXIST if it holds a run already, or another negative errno. */
int layout_create_run(const char *requested, uint64_t job_key, char directory[PATH_MAX], uint64_t *id);

uint64_t layout_random_id(void);

/* Names this host's directory in a run. Returns 0 or -ENAMETOOLONG. */
int layout_host_path(const char *run, char directory[PATH_MAX]);

/* Creates this host's directory in a run, if need be. Returns as layout_create_process() does. */
int layout_create_host(const char *run, uint64_t id, char directory[PATH_MAX]);

/* Creates a process's directory in the host's `directory`, and appends its name to that. */
int layout_add_process(char directory[PATH_MAX], uint32_t pid);

/* Creates a process's directory in a run. `member_start_ns` is 0 unless it began in a batch. Returns 0,
 * -ESTALE if the directory has since been given to another run, -EPROTO if the run is of an earlier format,
 * or another negative errno. */
int layout_create_process(const char *run, uint64_t id, int pid, uint64_t member_start_ns,
                          char directory[PATH_MAX]);

/* Removes a run in which no command started, and if asked its directory. Not for libergon. */
void layout_remove_unused(const char *run, bool with_directory);

#endif
