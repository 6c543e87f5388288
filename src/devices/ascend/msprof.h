/* Drives CANN's profiler from spans. See docs/ascend.md.
 *
 * A span is known by a key: its token if it is async, or else msprof_key_of_frame(). */
#ifndef ERGON_PROBE_MSPROF_H
#define ERGON_PROBE_MSPROF_H

#include "probe/thread/thread.h"

/* No async token has this bit. */
#define MSPROF_KEY (1ULL << 31)

extern _Atomic bool msprof_on __attribute__((visibility("hidden")));

/* While it is, threads keep to the general path. It never comes on again. */
static inline bool msprof_is_on(void)
{
    return UNLIKELY(atomic_load_explicit(&msprof_on, memory_order_relaxed));
}

static inline uint64_t msprof_key_of_frame(const struct thread *thread, uint32_t depth)
{
    return (uint64_t)thread->lane.number << 32 | MSPROF_KEY | depth;
}

/* Once the plan is known. It loads nothing. */
void msprof_configure(void);

/* The thread is busy, and has written the boundary's record. What these do is ergon's own work. */
void msprof_span_begins(struct thread *thread, uint32_t unit, uint64_t key);
void msprof_span_ends(struct thread *thread, uint64_t key);

/* Ends what the spans of an exiting thread still hold. */
void msprof_thread_ends(struct thread *thread);

/* Says so if msprof was asked for and never ran. Without the recorder's lock. */
void msprof_process_ends(void);

#endif
