/* Turns a runtime's ranges into spans.
 *
 * Spans nest on one thread. A runtime's ranges mostly do, but may end out of order or on another thread.
 * A range is known by its `key`: any address that no other open range has. Every function keeps errno,
 * takes no lock and does not call malloc(). */
#ifndef ERGON_HOOKS_CORE_RANGES_H
#define ERGON_HOOKS_CORE_RANGES_H

#include <stdbool.h>

#include <ergon/ergon.h>

/* Call before the first range. Returns false, with a warning in the report, if ranges cannot be recorded. */
bool ranges_prepare(void);

void range_begin(const void *key, ergon_id unit);

/* The unit of this thread's innermost open range, or 0. */
ergon_id range_innermost(void);

/* For a range that counts as part of that one, and is no span. */
void range_begin_merged(const void *key);

/* For a range that is expected to overlap others. It becomes an async span. */
void range_begin_async(const void *key, ergon_id unit);

/* Ends either kind, and ignores an unknown key. Ranges still open inside this one end with it.
 * One that began on another thread ends when that thread next begins or ends a range with nothing open
 * inside it, since only that thread can read its counters. */
void range_end(const void *key);

/* For ranges that have no key, but nest on each thread within a `domain`, which is any value that tells one
 * stack of them from another. A `unit` of 0 takes a level and is not recorded. Both return the range's level
 * in its domain, counted from 0, or -1 if there is no such range. */
int range_push(const void *domain, ergon_id unit);
int range_pop(const void *domain);

/* ergon_name(), with a stand-in for a name that is NULL or empty. */
ergon_id range_name(const char *name);

#endif
