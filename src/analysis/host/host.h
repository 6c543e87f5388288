/* One host's part of a run at one moment: its summary, and the files that the summary does not yet cover. */
#ifndef ERGON_ANALYSIS_HOST_HOST_H
#define ERGON_ANALYSIS_HOST_HOST_H

#include "analysis/fold/process.h"

/* Zero it to start, but for the first two. */
struct host {
    struct run_host *files;
    uint64_t run_id;
    struct summary summary;

    /* From host_attach(). */
    uint64_t attached_ns;
    bool vanished;                          /* an archiver has removed files since the summary was read */
    VECTOR(struct process) processes;       /* all but those that the archiver has sealed */
    struct string_set copies;               /* messages on what it has left out */
    VECTOR(struct run_process *) leftovers; /* directories of processes that have retired */
};

/* Pairs the listed directories with the summary's processes, and takes their tails and meta files. */
void host_attach(struct host *host);
void host_detach(struct host *host);

/* Reads everything, and folds what the archiver has not. Returns NULL, or a message for free(). */
char *host_load(struct host *host, unsigned views);

/* Leaves out the processes that an earlier host had, as the copy of a host's directory has. `seen` starts
 * empty. All that was left out of this host is told in `run`. */
void host_drop_copies(struct host *host, struct map *seen, struct run *run);

void host_free(struct host *host);

/* For one that has not exited. */
bool host_runs(const struct host *host, const struct process *process);

/* It runs on this machine, and so was alive at `attached_ns`. */
static inline bool host_sees_running(const struct host *host, const struct process *process)
{
    return !process->exited && host_runs(host, process) && run_host_is_own(host->files);
}

/* Whether it is another machine, whose archiver was at work a moment ago. */
bool host_is_live_elsewhere(const struct host *host);

#endif
