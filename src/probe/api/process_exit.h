/* Ends the process's records at exit(), while its other threads may still be running. */
#ifndef ERGON_PROBE_API_PROCESS_EXIT_H
#define ERGON_PROBE_API_PROCESS_EXIT_H

#include "probe/recorder.h"

/* For libergon's destructor. */
void process_exit_begin(void);

extern _Atomic uint64_t process_exit_hold_until_ns __attribute__((visibility("hidden")));
void process_exit_hold_caller(void);

/* For a call that would end a span and cannot. If that is because the process is exiting, the thread stops
 * here until the process is gone. So every span that has ended is recorded, and an open one is charged no
 * later work. */
static inline void process_exit_hold(void)
{
    if (UNLIKELY(atomic_load_explicit(&process_exit_hold_until_ns, memory_order_relaxed)))
        process_exit_hold_caller();
}

#endif
