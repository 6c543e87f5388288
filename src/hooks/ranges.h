/* Turns a runtime's ranges into spans.
 *
 * Spans nest on one thread. A runtime's ranges mostly do, but may end out of order or on another thread.
 * A range is known by its `key`: any address that no other open range has. Every function keeps errno,
 * takes no lock and does not call malloc(). */
#ifndef ERGON_HOOKS_RANGES_H
#define ERGON_HOOKS_RANGES_H

#include <stdbool.h>

#include <ergon/ergon.h>

/* Call before the first range. Returns false, with a warning in the report, if ranges cannot be recorded. */
bool ranges_prepare(void);

void range_begin(const void *key, ergon_id unit);

/* For a range that is expected to overlap others. It becomes an async span. */
void range_begin_async(const void *key, ergon_id unit);

/* Ends either kind, and ignores an unknown key. Ranges still open inside this one end with it.
 * One that began on another thread ends when that thread next begins or ends a range with nothing open
 * inside it, since only that thread can read its counters. */
void range_end(const void *key);

#endif
