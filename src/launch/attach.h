/* `ergon run -p PID`: records a process that is already running, and never signals it. */
#ifndef ERGON_LAUNCH_ATTACH_H
#define ERGON_LAUNCH_ATTACH_H

#include "events/counters/process_counters.h"
#include "launch/launch.h"

/* Returns the process's command line, as one block for free(); or NULL, having said why it cannot be
 * profiled.
 */
char **attach_check(pid_t pid);

struct attachment {
    int process; /* readable once it has ended; -1 if the kernel is too old to tell */
    struct process_counters counters;
    int counters_error;
};

/* Opens the counters, which takes long for many threads, so it comes before the recording starts. */
void attach_open(struct attachment *attachment, const struct plan *plan);

/* Records until the duration is over, the process ends, or a signal asks ergon to stop. */
struct launch_outcome attach_record(struct attachment *attachment, struct plan *plan,
                                    struct meta_writer *meta, struct rank *rank);

void attach_close(struct attachment *attachment);

#endif
