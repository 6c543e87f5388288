/* ergon_pause() and ergon_resume(), which act on the whole process.
 *
 * Another thread notices a pause only at its next call, which may be long after. So the pausing thread reads
 * that thread's counters for it, and notes in the thread's `pause_ledger` what is to be left out.
 *
 * A child that is forked in a pause follows its parent's pauses, until it pauses or resumes by itself.
 *
 * A process is also paused outside its time limits, whatever the program asks for. */
#ifndef ERGON_PROBE_THREAD_PAUSE_H
#define ERGON_PROBE_THREAD_PAUSE_H

#include "probe/thread/thread.h"
#include "probe/thread/time_limits.h"

/* For --start-paused or time limits, before any thread records. */
void pause_from_start(void);

/* Says in a new meta file whether the process began in a pause. */
void pause_record_start(void);

/* In a forked child. */
void pause_inherit(void);

extern _Atomic bool pause_follows __attribute__((visibility("hidden")));
void pause_take_changes(void);

/* Each call must begin with this, so no call takes the fast path while `pause_follows`. Watching the
 * parent's word there would cost every span of every process a load. A time limit shuts the fast
 * path through its deadline. */
static inline void pause_follow(void)
{
    if (UNLIKELY(atomic_load_explicit(&pause_follows, memory_order_relaxed) ||
                 atomic_load_explicit(&time_limits_next_ns, memory_order_relaxed)))
        pause_take_changes();
}

/* Pauses or resumes. `caller` is busy. A pause that `skips_start_up` is recorded from the process's start. */
void pause_set(struct thread *caller, bool paused, bool skips_start_up);

/* Records everything since the thread's last boundary, with the paused part left out. `wholly_paused` is for
 * the thread that has just paused, and knows. */
void pause_catch_up(struct thread *thread, bool wholly_paused);

/* For a thread whose counters are new. Needs the recorder's lock. */
void pause_restart_ledger(struct thread *thread);

bool pause_is_on(void);

/* A clock that stands still in pauses, given the monotonic time now. */
uint64_t pause_unpaused_ns(uint64_t now_ns);

#endif
