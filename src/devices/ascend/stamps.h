/* Spans as msprof stamps.
 *
 * They are ranges and not pushes: CANN keeps one stack of pushes for all threads, and only a range may be
 * ended by another thread, as it must when a run stops in the middle of a span. They have a lock of their
 * own, so that a span never waits for a run to start or stop. Signals must be blocked. */
#ifndef ERGON_DEVICES_ASCEND_STAMPS_H
#define ERGON_DEVICES_ASCEND_STAMPS_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

void msprof_stamps_prepare(const pthread_mutexattr_t *lock_kind);

/* Whether a span that begins or ends now may have a stamp. It takes no lock. */
bool msprof_stamps_are_wanted(void);

void msprof_stamp_begin(uint32_t unit, uint64_t key);
void msprof_stamp_end(uint64_t key);

/* After aclprofStart(). Spans that were kept get new stamps. */
void msprof_stamps_open(void);

/* Before aclprofStop(). Ends every stamp. Returns the name of a call that failed in this run, or NULL. */
const char *msprof_stamps_close(bool keep_spans);

#endif
