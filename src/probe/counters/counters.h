/* One thread's counters, each read in the cheapest way that is still exact. See docs/measurement.md. */
#ifndef ERGON_PROBE_COUNTERS_H
#define ERGON_PROBE_COUNTERS_H

#include "events/counters/counter_set.h"
#include "events/counters/process_counters.h"
#include "events/counters/rusage.h"
#include "format/record/appender.h"
#include "format/record/records.h"
#include "plan/plan.h"
#include "probe/arena.h"
#include "probe/counters/user_read.h"

#define CUSTOMS_MAX 16
#define NO_SLOT UINT16_MAX

_Static_assert(EVENT_CPU_MAX + 2 + CUSTOMS_MAX <= THREAD_SLOTS_MAX, "a block must hold every slot");

/* When a perf group must be read. Faults and scheduler events are in separate ones, because a lone counter is
 * cheaper to read than a group, and a fault seldom comes with a switch. */
enum perf_group_kind {
    PERF_GROUP_SCHEDULER,   /* after a context switch */
    PERF_GROUP_FAULTS,      /* after a page fault */
    PERF_GROUP_HARDWARE,    /* always; there is one for each rotation group and kind of core */
    PERF_GROUP_TRACEPOINTS, /* always, and outermost, because they may count the other reads */
    PERF_GROUP_BREAKPOINTS, /* always; it holds only those of the current rotation group */
    PERF_GROUP_OTHER,       /* always; a lone event that may not share a group, or found no room in one */
};

/* Counters that one read() returns, and the slots that their counts go to. A plain "group" is a rotation
 * group. */
struct perf_group {
    enum perf_group_kind kind;
    struct perf_group_member {
        uint16_t slot;
        uint64_t last;
        uint64_t bias;   /* what one boundary's reads add to the count */
        perf_page *page; /* mapped if it is read in user space */
    } members[COUNTER_SET_MAX];
    uint64_t enabled_ns; /* as last read */
    struct counter_set set;
};

/* One rotation group's hardware events, with those that stay on opened again beside them. So a single perf
 * group counts at a time, is read at once, and fits or fails as a whole. */
struct hardware_group {
    struct perf_group *perf_groups;
    uint32_t perf_group_count;
    uint32_t seen_lock;
    uint64_t enabled_ns;
    uint64_t missed_ns;
};

/* Two words that the kernel changes whenever a cached count can have moved. Without privilege, switches come
 * from getrusage() when `lock` moves: a ring of switch records would cost locked memory and slow every
 * switch. */
struct counter_watch {
    const volatile uint32_t *lock; /* at each context switch */
    const volatile uint64_t *head; /* at each page fault, unless faults are being polled */
};

/* See usage_watch.h. */
struct usage_watch {
    bool is_possible;
    bool has_missed;
    uint8_t doublings;
    uint64_t saving_ns; /* what it has saved lately, or would have */
    uint64_t switches;  /* these two are as last weighed */
    uint64_t faults;
    uint32_t lock; /* these two are from just before the last reading */
    uint64_t head;
    uint64_t unplaced_faults;
};

/* Sets of slots, MASK_BITS at a time. */
struct slot_sets {
    uint64_t pending; /* counted but not yet recorded */
    uint64_t clocks;
    uint64_t usage;   /* fed by getrusage() and the CPU clock */
    uint64_t lost;    /* nothing tells what they counted in the stretch */
    uint64_t missing; /* breakpoints that should be on, but could not be opened */
};

/* Sized for the plan once, and kept by the lane. All but the last three are by slot. */
struct slot_arrays {
    uint32_t capacity;
    struct slot *slots;
    uint64_t *pending;
    uint64_t *recorded;
    uint64_t *last; /* for slots that no perf group feeds */
    uint8_t *usage;
    uint16_t *slot_of_event;           /* for hardware events and breakpoints */
    struct meta_total *process_totals; /* by event, under process scope */
    struct meta_total *peeked_totals;  /* the same, under the recorder's lock */
};

struct counters {
    struct counter_watch watch;
    uint32_t seen_lock;
    uint64_t seen_head;
    bool sees_switches;
    bool saw_switch;  /* at the last boundary; it may have come after the boundary's tick */
    bool has_edges;   /* some perf group is read always */
    bool edges_stale; /* a system call has been made since they were read */
    bool user_mode;
    bool polling;       /* faults are read at each boundary */
    bool broken;        /* the program has closed a descriptor */
    bool remote;        /* the caller is not the counted thread */
    bool is_switching;  /* ergon has some disabled; a cancellation can leave them so */
    bool were_disabled; /* the program has disabled them, and the run says so */
    bool reopens_at_switch;
    pid_t tid;
    uint32_t device;
    uint32_t group; /* from 1; 0 if nothing rotates */

    uint32_t slot_count;
    uint16_t enabled_slot;
    uint16_t missed_slot;
    struct slot_sets masks[MASKS_FOR(THREAD_SLOTS_MAX)];

    unsigned usage_wanted;
    struct usage usage_at_open;
    struct usage usage;  /* as last read */
    int cpu;             /* then, or -1 */
    uint64_t idle_moves; /* by which /proc's count of migrations is ahead of that */
    struct usage peeked; /* under the recorder's lock */
    struct usage_watch usage_watch;
    struct held_file sched_file; /* opened when first needed */
    bool has_tried_sched_file;

    uint32_t first_custom; /* slot */
    uint32_t custom_count;
    bool has_fallen; /* one of those, since they were last recorded */

    /* Under process scope, every other slot is fed by these. */
    struct process_counters process; /* a copy, since the recorder's may be replaced */
    const struct event_list *process_events;
    uint32_t process_slot_count;

    void *watch_page;
    size_t watch_size;
    bool has_ring;
    int64_t poll_advantage;
    uint64_t new_faults;
    uint64_t faults_checked_ns;

    struct perf_group *scheduler;
    struct perf_group *faults;
    struct perf_group *tracepoints; /* the first; they end where the other perf groups begin */
    struct perf_group *breakpoints;
    struct hardware_group *hardware; /* the one that counts now, or NULL */
    struct hardware_group hardware_groups[1 + EVENT_GROUPS_MAX];
    uint32_t first_other_perf_group;
    uint32_t perf_group_count;
    struct perf_group *perf_groups; /* this and the arrays outlive counters_open() */
    struct slot_arrays arrays;
};

void counters_lay_out(struct counters *counters, const struct plan *plan, struct arena_layout *layout);

/* Opens the plan's events on the calling thread, with `group` on. If the kernel's own accounting has them
 * all, it opens no perf event. One that fails comes from that accounting if it can, and otherwise gets no
 * slot. Returns the negative errno of the first such failure, or 0. */
int counters_open(struct counters *counters, const struct plan *plan, uint32_t device, uint32_t group);

/* Puts another group on the hardware counters and debug registers. Software events count throughout, which
 * keeps their cached counts valid, and the analysis leaves them out. counters_reread() must follow. */
void counters_switch(struct counters *counters, const struct plan *plan, uint32_t group);

void counters_close(struct counters *counters);

enum stretch_length {
    STRETCH_SHORT, /* see short_stretch.h */
    STRETCH_USUAL,
    /* A hypervisor may have taken a part of it with no context switch, or a system call may have mapped
     * pages. */
    STRETCH_LONG,
};

/* Adds to `pending` what was counted in the stretch since the last call. Returns whether that took a system
 * call, in which case counters_reread() must follow. */
bool counters_read(struct counters *counters, enum stretch_length length);

/* Before ergon's own work, or at the thread's end: makes sure that no stretch so far has counts that were not
 * seen. */
void counters_verify(struct counters *counters);

/* Adds to `pending` what ergon's own work since counters_read() has counted, and returns the tick at which
 * that work ends. With `everything`, no cached count is trusted. */
uint64_t counters_reread(struct counters *counters, bool everything, bool ticks_from_counter);

/* If the thread can have left its CPU unnoticed since the last boundary, makes the next counters_reread()
 * read what a switch changes, and returns true. */
bool counters_suspect_switch(struct counters *counters);

/* Forgets what the hardware has counted since it was last read, if that takes no system call. As the last
 * thing in a call, it leaves the next span only a small constant of ergon's instructions. */
void counters_discard_own(struct counters *counters);

/* Gives each slot's count from an arbitrary origin, changing no count. Any thread may call it, under the
 * recorder's lock. */
bool counters_peek(struct counters *counters, uint64_t *counts);

/* Makes pending what the thread had counted before its counters were opened, as far as the kernel's own
 * accounting tells. The other slots are lost. */
void counters_add_earlier(struct counters *counters, const struct usage *earlier);

/* Gives the figure in `usage` that stands for a slot, if there is one. */
bool counters_figure(const struct counters *counters, uint32_t slot, const struct usage *usage,
                     uint64_t *count);

static inline void counters_lose(struct counters *counters, uint32_t slot)
{
    counters->masks[slot / MASK_BITS].lost |= MASK_BIT(slot);
}

ALWAYS_INLINE void counters_add_pending(struct counters *counters, uint32_t slot, uint64_t gain)
{
    struct slot_sets *mask = &counters->masks[slot / MASK_BITS];
    counters->arrays.pending[slot] += gain;
    /* For a slot that follows the clock, a reading of no change is news too. */
    mask->pending |= (gain ? UINT64_MAX : mask->clocks) & MASK_BIT(slot);
}

/* Moves `last` on to `now`, and returns the gain. */
ALWAYS_INLINE uint64_t counters_advance(uint64_t *last, uint64_t now)
{
    uint64_t gain = excess(now, *last);
    *last += gain;
    return gain;
}

/* Whether the watched words tell of every fault and switch that is counted. */
static inline bool counters_are_watched(const struct counters *counters)
{
    return !counters->polling &&
           (counters->sees_switches || !(counters->scheduler || counters->usage_wanted));
}

#endif
