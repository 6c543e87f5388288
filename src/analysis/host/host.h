/* One host's part of a run at one moment: its summary, and the files that the summary does not yet cover. */
#ifndef ERGON_ANALYSIS_HOST_HOST_H
#define ERGON_ANALYSIS_HOST_HOST_H

#include "analysis/fold/fold.h"

/* Zero it to start, but for the first three. */
struct host {
    struct run_host *files;
    uint64_t run_id;
    bool reads_detail; /* every process that the summary lacks is looked for in the volumes */
    struct summary summary;

    /* From host_attach(). */
    uint64_t attached_ns;
    bool vanished;                          /* an archiver has removed files since the summary was read */
    process_list processes;                 /* all but those that the archiver has sealed */
    struct string_set copies;               /* messages on what it has left out */
    VECTOR(struct run_process *) leftovers; /* directories of processes that have retired */
    uint64_t wall_offset_ns; /* puts its monotonic clock on the wall clock; an import starts at 0 */

    /* From host_load(): what the request needed, and the detail no longer has. */
    uint64_t detail_from_ns; /* on the wall clock: records of the window before this may be missing; or 0 */
    bool lacks_threads_by_phase; /* some roots have the thread id 0, for all of a phase's threads */
    bool lacks_ended_threads;    /* likewise, for most of those that have ended */
    bool may_lack_slowest;
};

/* Pairs the listed directories with the summary's processes, and takes their tails and meta files. */
void host_attach(struct host *host);
void host_detach(struct host *host);

/* Reads everything, and folds what the archiver has not; or all of the detail, if the summary cannot answer
 * the request. Returns NULL, or a message for free(). */
char *host_load(struct host *host, const struct fold_request *request);

/* When its first leader began, on the wall clock; UINT64_MAX if it has no process. */
uint64_t host_command_start(const struct host *host);

/* Leaves out the processes that an earlier host had, as the copy of a host's directory has. `seen` starts
 * empty. All that was left out of this host is told in `run`. */
void host_drop_copies(struct host *host, struct map *seen, struct run *run);

void host_free(struct host *host);

/* For one that has not exited. */
bool host_runs(const struct host *host, const struct process *process);

/* It runs on this machine, and so was alive at `attached_ns`. */
static inline bool host_sees_running(const struct host *host, const struct process *process)
{
    return process->still_runs && run_host_is_own(host->files);
}

/* Whether a process that has not reached exit() has ended all the same, as by exec(), _exit() or a kill, and
 * left all its records. The one that leads had totals still to write. */
static inline bool host_has_all_of(const struct host *host, const struct process *process)
{
    return process->leaving && !process->leads && !host_runs(host, process);
}

/* Whether it is another machine, whose archiver was at work a moment ago. */
bool host_is_live_elsewhere(const struct host *host);

#endif
