/* msprof's runs, each known by a key.
 *
 * CANN can have one configuration started at a time: a second start fails, or in CANN 9 does nothing, and
 * any stop ends the reporting of all. So runs that overlap share one, which lasts until the last has ended.
 * Signals and cancellation must be blocked. */
#ifndef ERGON_DEVICES_ASCEND_RUNS_H
#define ERGON_DEVICES_ASCEND_RUNS_H

#include <pthread.h>

#include "probe/thread/span_observer.h"

/* Once off, it never comes on again. */
static inline bool msprof_is_on(void)
{
    return span_observer != NULL;
}

void msprof_runs_prepare(const pthread_mutexattr_t *lock_kind);

/* `devices` has a bit for each, or is 0 for the plan's. Returns whether the run has begun. */
bool msprof_run_begin(uint64_t key, uint64_t devices);
void msprof_run_end(uint64_t key);

/* It takes no lock. */
bool msprof_run_is_open(uint64_t key);

/* Without a pattern, one run lasts from the first span on a thread that has a device until another run
 * begins. Beginning it never waits for another thread. */
bool msprof_default_run_is_due(void);
void msprof_default_run_begin(void);

/* Ends every run, finalises, and turns msprof off. */
void msprof_runs_finish(void);

/* For a process with spans that has come to its end. */
void msprof_runs_warn_if_none(void);

void msprof_runs_forget_parent(void);

#endif
