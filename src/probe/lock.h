/* The recorder's one lock. It blocks signals while held, so that a handler may take it too. */
#ifndef ERGON_PROBE_LOCK_H
#define ERGON_PROBE_LOCK_H

#include <signal.h>
#include <stdbool.h>

/* These hold back a cancellation too. */
void recorder_block_signals(sigset_t *saved);
void recorder_restore_signals(const sigset_t *saved);

/* Its holder may take it again. `saved` is NULL if the caller has blocked signals already. */
void recorder_lock(sigset_t *saved);
void recorder_unlock(const sigset_t *saved);

/* Runs `work` under the lock, and takes almost none of the caller's stack for it. */
void recorder_run_locked(void (*work)(void *context), void *context);

/* Whether the caller has interrupted its own thread's work under the lock, as a handler of a fault or a
 * wrapper of a libc function can. Such a call must change nothing. */
bool recorder_is_reentered(void);

/* In a forked child, frees the lock from a thread that the child does not have. */
void recorder_forget_holder(void);

#endif
