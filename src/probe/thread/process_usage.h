/* The kernel's accounting of the process at this moment, with no system call for a thread that has long been
 * idle.
 *
 * The kernel adds a running thread's time to the process's clock only at a timer tick, at a switch, or when
 * that thread's own clock is read. So the clocks of the active threads are read first: all of a few threads,
 * or of many, those that have run lately. If the process has gained time that those have not, every thread is
 * looked at again. Only an idle thread that has just woken, and still runs, can thus be up to a tick behind.
 *
 * All of it needs the recorder's lock. */
#ifndef ERGON_PROBE_THREAD_PROCESS_USAGE_H
#define ERGON_PROBE_THREAD_PROCESS_USAGE_H

#include "events/counters/rusage.h"

struct usage process_usage_read(void);

/* A thread's CPU time, as of that reading. */
uint64_t process_usage_cpu_ns_of(pid_t tid);

/* In a forked child. */
void process_usage_forget_parent(void);

#endif
