/* The counts that the kernel keeps for every thread, which need no permission. */
#ifndef ERGON_EVENTS_COUNTERS_RUSAGE_H
#define ERGON_EVENTS_COUNTERS_RUSAGE_H

#include <sys/resource.h>
#include <sys/types.h>

#include "base/proc.h"
#include "events/event.h"

#define USAGE_BIT(usage) (1U << (usage))
#define USAGE_MIGRATIONS USAGE_BIT(USAGE_NONE)
#define USAGE_CLOCKS (USAGE_BIT(USAGE_CPU_TIME) | USAGE_BIT(USAGE_ELAPSED))
#define USAGE_EVERYTHING (USAGE_BIT(USAGE_COUNT) - 1)

/* The elapsed time of a thread or of this process is the monotonic clock. */
struct usage {
    uint64_t counts[USAGE_COUNT];
    uint64_t migrations; /* only usage_of_task() and usage_read_migrations() read them */
};

/* Where a figure comes from, in the user's words. */
const char *usage_origin(enum event_usage usage);

/* Adds a process's figures, as wait4() or getrusage() gives them. */
void usage_add(struct usage *usage, const struct rusage *resources);

/* Reads at least the figures in `wanted`, a set of USAGE_BIT(), for the calling thread. */
bool usage_of_this_thread(struct usage *usage, unsigned wanted);

/* Fills in those of USAGE_CLOCKS that are in `wanted`, for the calling thread. */
void usage_read_clocks(struct usage *usage, unsigned wanted);

/* Opens the file in /proc that has the migrations of a thread of this process. Returns as file_open() does.
 */
int usage_open_sched(pid_t tid);

/* Fills in `migrations` from it. If `fd` is another file by now, it fails and leaves that as it was. */
bool usage_read_migrations(struct usage *usage, int fd);

/* Whether that can work. Not every kernel has the file. */
bool usage_has_migrations(pid_t tid);

bool event_is_migrations(const struct event *event);

/* Reads every figure of a thread of this process. Much slower. */
bool usage_of_thread(struct usage *usage, pid_t tid);

/* The same and more, for a thread of any process. Another process's CPU time is as of the last timer tick. */
bool usage_of_task(struct usage *usage, pid_t pid, pid_t tid);

/* From a process's /proc/PID/stat, which has no switches. */
struct usage usage_of_process(pid_t pid, const struct proc_stat *stat);
struct usage usage_of_its_children(const struct proc_stat *stat);

/* Of all the process's threads, those that have ended included. */
struct usage usage_of_this_process(void);

/* Of the children that it has waited for. */
struct usage usage_of_children(void);

struct usage usage_since(struct usage now, const struct usage *before);
void usage_sum(struct usage *sum, struct usage more);

/* Gives the figure that stands for `event`, if there is one. */
bool usage_figure(const struct usage *usage, const struct event *event, uint64_t *count);

/* Whether perf's counters, which were enabled for `enabled_ns` of CPU time, have missed some of the work in
 * `usage`. */
bool usage_exceeds_perf(const struct usage *usage, uint64_t enabled_ns);

/* Whether they have missed so much that the program must have disabled them. `missed_faults` is how far
 * perf's count of faults is behind the kernel's, or 0 if that is not known. */
bool usage_proves_stop(const struct usage *usage, uint64_t enabled_ns, uint64_t missed_faults);

#endif
