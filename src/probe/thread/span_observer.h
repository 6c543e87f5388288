/* Lets code outside the probe, such as a bridge to a vendor's profiler, act at every span boundary.
 *
 * There is at most one observer. While it is set, threads keep off the fast path, so the fast path itself
 * never looks at it. Each span has a key: its token if it is async, or else span_key_of_frame(). */
#ifndef ERGON_PROBE_THREAD_SPAN_OBSERVER_H
#define ERGON_PROBE_THREAD_SPAN_OBSERVER_H

#include "probe/thread/thread.h"

struct span_observer {
    /* The boundary's record has been written. Before any slow work, call stream_begin_work() on `thread`,
     * which is NULL for the spans that an exiting thread leaves open. */
    void (*span_begins)(struct thread *thread, uint32_t unit, uint64_t key);
    void (*span_ends)(struct thread *thread, uint64_t key);
    void (*child_starts)(void); /* after a fork */
    void (*process_ends)(void); /* without the recorder's lock */
};

/* Call recorder_bump_generation() after setting it. The observer may clear it at any time. */
extern const struct span_observer *_Atomic span_observer __attribute__((visibility("hidden")));

#define NOTIFY_OBSERVER(event, ...)                                                                          \
    do {                                                                                                     \
        const struct span_observer *observer = atomic_load_explicit(&span_observer, memory_order_acquire);   \
        if (UNLIKELY(observer))                                                                              \
            observer->event(__VA_ARGS__);                                                                    \
    } while (0)

/* Two bits of each unit's word in names.h are the observer's, to remember a decision about the unit. */
#define OBSERVER_DECIDED (1ULL << 61)
#define OBSERVER_WANTS (1ULL << 60)

/* No async token has this bit. */
#define SPAN_KEY_NOT_ASYNC (1ULL << 31)

static inline uint64_t span_key_of_frame(const struct thread *thread, uint32_t depth)
{
    return (uint64_t)thread->lane.number << 32 | SPAN_KEY_NOT_ASYNC | depth;
}

#endif
