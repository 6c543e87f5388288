/* The plan's filters: which spans count events. The others are only timed. */
#ifndef ERGON_PROBE_THREAD_SELECTION_H
#define ERGON_PROBE_THREAD_SELECTION_H

#include "probe/thread/thread.h"

static inline bool selection_is_on(const struct plan *plan)
{
    return plan->include[0] || plan->exclude[0] || plan->iterations.count;
}

/* Takes the next call of `unit`. The user's stretch must have been closed. */
bool selection_takes(struct thread *thread, uint32_t unit);

/* Whether the spans of `unit` match --msprof-spans. */
bool selection_is_msprof_run(struct thread *thread, uint32_t unit);

/* Compiles the patterns when libergon is loaded. That calls malloc(), which a span's begin must not. */
void selection_prepare(void);

#endif
