/* What the scheduler has counted for a thread of any process. Reading it needs no permission. */
#ifndef ERGON_STACKS_TARGET_THREAD_TIMES_H
#define ERGON_STACKS_TARGET_THREAD_TIMES_H

#include <stdint.h>
#include <sys/types.h>

/* All are 0 on a kernel without CONFIG_SCHED_INFO. */
struct thread_times {
    uint64_t cpu_ns;  /* up to a tick behind while it runs */
    uint64_t wait_ns; /* for a CPU; a wait is counted when it ends */
    uint64_t turns;   /* how often it has been given a CPU */
};

/* Opens /proc/PID/task/TID/NAME to read. Returns a negative errno on failure, as the next does. */
int thread_file_open(pid_t pid, pid_t tid, const char *name);

/* `schedstat` is that file, which may be read again and again. */
int thread_times_read(int schedstat, struct thread_times *times);

/* Opens, reads and closes it. */
int thread_times_of(pid_t pid, pid_t tid, struct thread_times *times);

#endif
