/* A phase has one entry in the meta file, which is rewritten in place: a collector changes phase millions of
 * times, and the meta file is outside the archive. Both need the recorder's lock. */
#ifndef ERGON_PROBE_THREAD_PHASE_ENTRIES_H
#define ERGON_PROBE_THREAD_PHASE_ENTRIES_H

#include "events/event_set.h"
#include "format/record/meta.h"

/* Adds one time in a phase to its entry. `events` are those of the part's totals. */
void phase_entries_add(const struct meta_phase *part, const event_set *events);

/* In a forked child. */
void phase_entries_forget_parent(void);

#endif
