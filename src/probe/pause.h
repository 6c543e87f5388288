/* Pauses the whole process.
 *
 * Another thread notices only at its next call, so the pausing thread reads that thread's counters for it
 * and leaves the paused part in its ledger. */
#ifndef ERGON_PROBE_PAUSE_H
#define ERGON_PROBE_PAUSE_H

#include "probe/thread.h"

/* Before any thread records. */
void pause_from_start(void);

/* Pauses or resumes. `caller` is busy. */
void pause_set(struct thread *caller, bool paused);

/* Records everything since the thread's last boundary, with the paused part left out. */
void pause_catch_up(struct thread *thread);

/* For a thread whose counters are new. Needs the recorder's lock. */
void pause_restart_ledger(struct thread *thread);

bool pause_is_on(void);

/* A clock that stands still in pauses, given the monotonic time now. */
uint64_t pause_unpaused_ns(uint64_t now_ns);

#endif
