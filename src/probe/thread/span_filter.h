/* Applies --include, --exclude and --iterations: which spans count events. The others are only timed. */
#ifndef ERGON_PROBE_THREAD_SPAN_FILTER_H
#define ERGON_PROBE_THREAD_SPAN_FILTER_H

#include "probe/thread/thread.h"

static inline bool span_filter_is_on(const struct plan *plan)
{
    return plan->include[0] || plan->exclude[0] || plan->iterations.count;
}

/* Takes the next call of `unit`. The user's stretch must have been closed. */
bool span_filter_keeps(struct thread *thread, uint32_t unit);

/* Compiles the patterns when libergon is loaded. That calls malloc(), which a span's begin must not. */
void span_filter_prepare(void);

#endif
