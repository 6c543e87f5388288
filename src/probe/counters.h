/* One thread's counters, each read in the cheapest way that is still exact. See docs/measurement.md. */
#ifndef ERGON_PROBE_COUNTERS_H
#define ERGON_PROBE_COUNTERS_H

#include "events/counter_set.h"
#include "events/plan.h"
#include "format/records.h"
#include "probe/user_read.h"

#define BANKS_MAX 16
#define NO_SLOT UINT8_MAX

/* When a bank must be read. */
enum bank_kind {
    BANK_SCHEDULER, /* after a context switch */
    BANK_FAULTS,    /* after a page fault */
    BANK_HARDWARE,  /* always; there is one for each kind of core */
    BANK_EXPOSED,   /* always; tracepoints and breakpoints, which may count the reads themselves */
    BANK_OTHER,     /* always; one for each event, since they may not share a group */
};

/* A counter set, and where its counts go. */
struct bank {
    enum bank_kind kind;
    struct bank_member {
        uint8_t slot;
        uint64_t last;
        uint64_t bias;   /* what one boundary's reads add to the count */
        perf_page *page; /* mapped if it is read in user space */
    } members[COUNTER_SET_MAX];
    struct counter_set set;
};

/* Two words that the kernel changes whenever a cached count can have moved. */
struct counter_watch {
    const volatile uint32_t *lock; /* at each context switch */
    const volatile uint64_t *head; /* at each page fault, unless faults are being polled */
};

struct counters {
    struct counter_watch watch;
    uint32_t seen_lock;
    uint64_t seen_head;
    bool sees_switches;
    bool has_edges;   /* some bank is read always */
    bool edges_stale; /* a system call has been made since they were read */
    bool user_mode;
    bool polling; /* faults are read at each boundary */
    bool broken;  /* the program has closed a descriptor */
    bool remote;  /* the caller is not the counted thread */
    uint32_t hardware_lock;
    pid_t tid;

    /* Counted but not yet recorded. */
    uint64_t pending_slots;
    uint64_t pending[SLOTS_MAX];

    uint32_t slot_count;
    uint64_t clock_slots;
    struct slot slots[SLOTS_MAX];
    uint8_t enabled_slot;
    uint8_t missed_slot;
    uint64_t enabled_ns;
    uint64_t missed_ns;

    /* Slots fed by getrusage() and the CPU clock. */
    unsigned usage_wanted;
    uint64_t usage_slots;
    uint8_t usage_of_slot[SLOTS_MAX];
    uint64_t usage_last[SLOTS_MAX];

    void *watch_page;
    size_t watch_size;
    bool has_ring;
    int64_t poll_advantage;
    uint64_t new_faults;
    uint64_t faults_checked_ns;

    struct bank *scheduler;
    struct bank *faults;
    struct bank *hardware; /* the first */
    uint32_t bank_count;
    struct bank banks[BANKS_MAX];
};

/* Opens the plan's events on the calling thread. One that fails comes from getrusage() if it can, and
 * otherwise gets no slot. Returns the negative errno of the first such failure, or 0. */
int counters_open(struct counters *counters, const struct plan *plan);

/* `mapped` is false in a forked child, which has the descriptors but not the mappings. */
void counters_close(struct counters *counters, bool mapped);

/* Adds to `pending` what was counted since the last call. Returns whether that took a system call, in which
 * case counters_resample() must follow. */
bool counters_sample(struct counters *counters);

/* Adds to `pending` what ergon's own work since counters_sample() has counted, and returns the tick at which
 * that work ends. With `everything`, no cached count is trusted. */
uint64_t counters_resample(struct counters *counters, bool everything, bool ticks_from_counter);

/* Gives each slot's count from an arbitrary origin, changing nothing. Any thread may call it. */
bool counters_peek(const struct counters *counters, uint64_t counts[SLOTS_MAX]);

/* Whether nothing needs reading for as long as the watched words stay as they were seen. */
static inline bool counters_are_cached(const struct counters *counters)
{
    return !counters->has_edges && !counters->polling && !counters->broken &&
           (counters->sees_switches || !(counters->scheduler || counters->usage_wanted));
}

#endif
