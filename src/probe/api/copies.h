/* A process has one recorder, however many copies of libergon it holds: the shared library, and a static one
 * in the program or in any of its libraries. The first copy to be called or loaded is the leader, and the
 * others forward every call to it. */
#ifndef ERGON_PROBE_API_COPIES_H
#define ERGON_PROBE_API_COPIES_H

#include <stdatomic.h>

#include "base/util.h"
#include "probe/api/dispatch.h"

/* Every function that libergon exports, without its "ergon_". Copies may be of different releases, so a new
 * one goes last, and is passed on only to a copy whose `size` has room for it. */
#define EACH_FIRST_ENTRY_POINT(DO)                                                                           \
    DO(name)                                                                                                 \
    DO(begin)                                                                                                \
    DO(end)                                                                                                  \
    DO(async_begin)                                                                                          \
    DO(async_end)                                                                                            \
    DO(current)                                                                                              \
    DO(assist_begin)                                                                                         \
    DO(assist_end)                                                                                           \
    DO(phase)                                                                                                \
    DO(counter)                                                                                              \
    DO(pause)                                                                                                \
    DO(resume)                                                                                               \
    DO(active)                                                                                               \
    DO(warn)                                                                                                 \
    DO(msprof_begin)                                                                                         \
    DO(msprof_end)                                                                                           \
    DO(msprof_finish)                                                                                        \
    DO(private_plan)                                                                                         \
    DO(private_describe)                                                                                     \
    DO(private_claim_counters)                                                                               \
    DO(private_origin)                                                                                       \
    DO(private_path)                                                                                         \
    DO(private_record)
#define EACH_LATER_ENTRY_POINT(DO) DO(current_path)
#define EACH_ENTRY_POINT(DO) EACH_FIRST_ENTRY_POINT(DO) EACH_LATER_ENTRY_POINT(DO)

#define ENTRY_POINT_MEMBER(name) __typeof__(ergon_##name) *name; /* NOLINT(bugprone-macro-parentheses) */

struct copy {
    _Atomic(const struct copy *) leader; /* NULL until this copy has looked for one */
    size_t size;
    const int *may_record;
    void (*stay_loaded)(void);
    EACH_FIRST_ENTRY_POINT(ENTRY_POINT_MEMBER)
    void *reserved[2]; /* a released copy has other functions here */
    EACH_LATER_ENTRY_POINT(ENTRY_POINT_MEMBER)
};

extern struct copy copies_own __attribute__((visibility("hidden")));

const struct copy *copies_elect(void);

/* Returns the leader, or NULL if it is this copy. */
ALWAYS_INLINE const struct copy *copies_other(void)
{
    const struct copy *leader = atomic_load_explicit(&copies_own.leader, memory_order_relaxed);
    if (UNLIKELY(!leader))
        leader = copies_elect();
    return LIKELY(leader == &copies_own) ? NULL : leader;
}

/* In an entry point: if another copy leads, makes the call there and returns its result. */
#define FORWARD_TO_LEADER(name, ...)                                                                         \
    do {                                                                                                     \
        const struct copy *leader = copies_other();                                                          \
        if (leader)                                                                                          \
            return (*leader->name)(__VA_ARGS__);                                                             \
    } while (0)

/* When this copy is loaded: keeps the leader in memory if anything depends on it. */
void copies_settle(void);

#endif
