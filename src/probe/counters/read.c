/* Reads a thread's counters at a span boundary.
 *
 * Hardware events and tracepoints also count ergon's own reads. So they are the "edges" of a boundary: they
 * are read first, and read again last if anything costly came between. The other counters are its "middle".
 */
#include "probe/counters/counters.h"

#include "probe/counters/custom.h"
#include "probe/counters/disabled_check.h"
#include "probe/counters/thread_usage.h"

/* Closing a parked descriptor and drawing its number again takes a program a system call for each number
 * below it. */
#define TRUST_NS_PER_NUMBER 50
#define TRUST_NS_MAX (50 * NS_PER_US)
#define SETTLE_TRIES 3

static bool read_perf_group(struct counters *counters, struct perf_group *perf, bool trusted,
                            struct counter_reading *reading)
{
    if (!(trusted ? counter_set_read_unchecked(&perf->set, reading)
                  : counter_set_read(&perf->set, reading))) {
        counters->broken = true;
        return false;
    }
    if (UNLIKELY(reading->enabled_ns == perf->enabled_ns))
        disabled_check_perf_group(counters, perf);
    perf->enabled_ns = reading->enabled_ns;
    for (uint32_t i = 0; i < perf->set.count; i++) {
        struct perf_group_member *member = &perf->members[i];
        uint64_t gain = excess(counters_advance(&member->last, reading->counts[i]), member->bias);
        if (member->slot != NO_SLOT)
            counters_add_pending(counters, member->slot, gain);
        if (i == 0 && perf->kind == PERF_GROUP_FAULTS)
            counters->new_faults += gain;
    }
    return true;
}

/* Each kind of core runs its own perf group, so together they should account for all of the enabled time. */
struct hardware_times {
    uint64_t enabled_ns;
    uint64_t running_ns;
};

static void add_group_times(struct hardware_times *times, const struct counter_reading *reading)
{
    times->enabled_ns = times->enabled_ns ? times->enabled_ns : reading->enabled_ns;
    times->running_ns += reading->running_ns;
}

static void take_times(struct counters *counters, const struct hardware_times *times)
{
    struct hardware_group *hardware = counters->hardware;
    if (counters->enabled_slot == NO_SLOT || counters->broken)
        return;
    counters_add_pending(counters, counters->enabled_slot,
                         counters_advance(&hardware->enabled_ns, times->enabled_ns));
    counters_add_pending(
        counters, counters->missed_slot,
        counters_advance(&hardware->missed_ns, excess(times->enabled_ns, times->running_ns)));
}

static void read_hardware_by_kernel(struct counters *counters)
{
    struct hardware_group *hardware = counters->hardware;
    struct counter_reading reading;
    struct hardware_times times = {0};
    if (counters->user_mode)
        hardware->seen_lock = hardware->perf_groups->members[0].page->lock;
    for (uint32_t i = 0; i < hardware->perf_group_count; i++)
        if (read_perf_group(counters, &hardware->perf_groups[i], false, &reading))
            add_group_times(&times, &reading);
    take_times(counters, &times);
}

/* One copy of this code reads at both ends of a stretch, so every event gets the same share of it. */
static NOINLINE bool read_registers(const struct perf_group *perf, uint64_t *counts)
{
    user_read_fence();
    for (uint32_t i = 0; i < perf->set.count; i++)
        if (!user_read(perf->members[i].page, &counts[i]))
            return false;
    return true;
}

ALWAYS_INLINE bool read_hardware_in_user_space(struct counters *counters)
{
    struct perf_group *perf = counters->hardware->perf_groups;
    uint64_t counts[COUNTER_SET_MAX];
    if (!read_registers(perf, counts))
        return false;
    for (uint32_t i = 0; i < perf->set.count; i++)
        counters_add_pending(counters, perf->members[i].slot,
                             counters_advance(&perf->members[i].last, counts[i]));
    return true;
}

void counters_discard_own(struct counters *counters)
{
    uint64_t counts[COUNTER_SET_MAX];
    struct perf_group *perf =
        counters->user_mode && counters->hardware ? counters->hardware->perf_groups : NULL;
    if (!perf || !read_registers(perf, counts))
        return;
    for (uint32_t i = 0; i < perf->set.count; i++)
        perf->members[i].last = counts[i];
}

/* Each of these returns whether it made a system call. */

ALWAYS_INLINE bool read_hardware(struct counters *counters)
{
    if (!counters->hardware ||
        (counters->user_mode && !counters->remote && read_hardware_in_user_space(counters)))
        return false;
    read_hardware_by_kernel(counters);
    return true;
}

static bool read_if_any(struct counters *counters, struct perf_group *perf)
{
    struct counter_reading reading;
    if (!perf || !perf->set.count)
        return false;
    read_perf_group(counters, perf, false, &reading);
    return true;
}

/* Each counts the reads of the others, alike at every boundary, so its bias has them. */
ALWAYS_INLINE bool read_tracepoints(struct counters *counters)
{
    if (!counters->tracepoints)
        return false;
    for (struct perf_group *perf = counters->tracepoints;
         perf < counters->perf_groups + counters->first_other_perf_group; perf++)
        read_if_any(counters, perf);
    return true;
}

ALWAYS_INLINE bool read_other_perf_groups(struct counters *counters)
{
    bool any = false;
    for (uint32_t i = counters->first_other_perf_group;
         i < counters->perf_group_count && counters->perf_groups[i].kind != PERF_GROUP_HARDWARE; i++)
        any |= read_if_any(counters, &counters->perf_groups[i]);
    return any;
}

/* The kernel touches the page whenever it takes the counters away or gives them back, and only read() tells
 * for how long. The counts so far belong to the stretch that ended, and have been taken. */
static bool read_hardware_times(struct counters *counters, bool regardless)
{
    struct hardware_group *hardware = counters->hardware;
    uint32_t lock = hardware->perf_groups->members[0].page->lock;
    if (lock == hardware->seen_lock && !regardless)
        return false;
    hardware->seen_lock = lock;
    struct counter_reading reading;
    if (counter_set_read(&hardware->perf_groups->set, &reading))
        take_times(counters, &(struct hardware_times){reading.enabled_ns, reading.running_ns});
    else
        counters->broken = true;
    return true;
}

static void read_faults(struct counters *counters)
{
    uint64_t now_ns = clock_monotonic_ns();
    uint64_t trust_ns =
        min_u64((uint64_t)counters->faults->set.members[0].fd * TRUST_NS_PER_NUMBER, TRUST_NS_MAX);
    bool trusted = now_ns - counters->faults_checked_ns < trust_ns;
    if (!trusted)
        counters->faults_checked_ns = now_ns;
    struct counter_reading reading;
    read_perf_group(counters, counters->faults, trusted, &reading);
}

static bool read_customs(struct counters *counters)
{
    uint64_t counts[CUSTOMS_MAX];
    if (!counters->custom_count)
        return false;
    custom_read(counters, counts);
    for (uint32_t i = 0; i < counters->custom_count; i++) {
        uint32_t slot = counters->first_custom + i;
        uint64_t *last = &counters->arrays.last[slot];
        if (counts[i] < *last) {
            counters->has_fallen = true;
            counters_lose(counters, slot);
        }
        counters_add_pending(counters, slot, excess(counts[i], *last));
        *last = counts[i];
    }
    return true;
}

/* The first hardware event speaks for the times of all. */
static uint64_t process_count(const struct slot *slot, const struct meta_total *totals)
{
    const struct meta_total *total = &totals[slot->event];
    return slot->role == SLOT_EVENT     ? total->count
           : slot->role == SLOT_ENABLED ? total->enabled_ns
                                        : total->missed_ns;
}

static NOINLINE void read_process(struct counters *counters)
{
    const struct slot_arrays *arrays = &counters->arrays;
    event_set sound =
        process_counters_read(&counters->process, counters->process_events, arrays->process_totals);
    for (uint32_t i = 0; i < counters->process_slot_count; i++) {
        counters->broken |= !event_set_has(&sound, arrays->slots[i].event);
        counters_add_pending(
            counters, i,
            counters_advance(&arrays->last[i], process_count(&arrays->slots[i], arrays->process_totals)));
    }
}

enum reread {
    REREAD_MOVED,   /* what is known to have moved */
    REREAD_UNKNOWN, /* and what cannot be watched */
    REREAD_ALL,
};

/* Reads what lies between the edges. Returns whether there was anything to read. */
ALWAYS_INLINE bool read_middle(struct counters *counters, enum reread reread, enum stretch_length length)
{
    uint32_t lock = *counters->watch.lock;
    uint64_t head = *counters->watch.head;
    bool all = reread == REREAD_ALL;
    bool polls = reread == REREAD_UNKNOWN && length != STRETCH_SHORT;
    bool switched = all || lock != counters->seen_lock || (polls && !counters->sees_switches);
    bool faulted = all || head != counters->seen_head || (polls && counters->polling);
    if (reread == REREAD_UNKNOWN)
        counters->saw_switch = lock != counters->seen_lock;
    counters->seen_lock = lock;
    counters->seen_head = head;

    bool any = false;
    /* What other threads count during ergon's reads belongs to the span, so those are not read again. */
    if (reread != REREAD_MOVED && counters->process.is_open) {
        read_process(counters);
        any = true;
    }
    any |= reread != REREAD_MOVED && read_customs(counters);
    if (faulted && counters->faults) {
        read_faults(counters);
        any = true;
    }
    any |= switched && read_if_any(counters, counters->scheduler);
    bool is_due = counters->usage_watch.is_possible && (faulted || (polls && length == STRETCH_LONG));
    if ((switched || is_due) && counters->usage_wanted) {
        thread_usage_read(counters, reread != REREAD_UNKNOWN ? USAGE_AFTER_OWN_WORK
                                    : length == STRETCH_LONG ? USAGE_AFTER_LONG_STRETCH
                                                             : USAGE_AFTER_STRETCH);
        any = true;
    }
    if (counters->user_mode && counters->hardware)
        any |= read_hardware_times(counters, all);
    return any;
}

bool counters_read(struct counters *counters, enum stretch_length length)
{
    bool has_tracepoints = read_tracepoints(counters);
    bool by_kernel = read_hardware(counters);
    counters->edges_stale = has_tracepoints | read_other_perf_groups(counters);
    counters->edges_stale |= read_middle(counters, counters->remote ? REREAD_ALL : REREAD_UNKNOWN, length);
    return by_kernel || counters->edges_stale;
}

void counters_verify(struct counters *counters)
{
    if (counters->usage_watch.is_possible && counters->sees_switches)
        thread_usage_read(counters, USAGE_TO_VERIFY);
}

uint64_t counters_reread(struct counters *counters, bool everything, bool ticks_from_counter)
{
    if (everything)
        counters->edges_stale |= read_middle(counters, REREAD_ALL, STRETCH_LONG);
    /* The return from a system call is where a thread is most often preempted. */
    uint64_t tick = clock_tick(ticks_from_counter);
    for (int i = 0; i < SETTLE_TRIES && read_middle(counters, REREAD_MOVED, STRETCH_LONG); i++) {
        counters->edges_stale = true;
        tick = clock_tick(ticks_from_counter);
    }
    if (counters->has_edges && (everything || counters->edges_stale)) {
        bool by_kernel = read_other_perf_groups(counters);
        by_kernel |= read_hardware(counters);
        if (read_tracepoints(counters) || by_kernel)
            tick = clock_tick(ticks_from_counter);
    }
    counters->edges_stale = false;
    return tick;
}

bool counters_suspect_switch(struct counters *counters)
{
    uint32_t lock = *counters->watch.lock;
    bool is_possible = !counters->sees_switches || counters->saw_switch || lock != counters->seen_lock;
    counters->saw_switch = false;
    if (!is_possible || counters->remote || !(counters->scheduler || counters->usage_wanted))
        return false;
    counters->seen_lock = lock - 1;
    return true;
}

static bool peek_perf_group(const struct perf_group *perf, uint64_t *counts, struct hardware_times *times)
{
    struct counter_reading reading;
    if (!perf->set.count)
        return true;
    if (!counter_set_read(&perf->set, &reading))
        return false;
    for (uint32_t i = 0; i < perf->set.count; i++)
        if (perf->members[i].slot != NO_SLOT)
            counts[perf->members[i].slot] += reading.counts[i];
    add_group_times(times, &reading);
    return true;
}

bool counters_peek(struct counters *counters, uint64_t *counts)
{
    const struct slot_arrays *arrays = &counters->arrays;
    memset(counts, 0, arrays->capacity * sizeof *counts);
    if (counters->process.is_open) {
        process_counters_read(&counters->process, counters->process_events, arrays->peeked_totals);
        for (uint32_t slot = 0; slot < counters->process_slot_count; slot++)
            counts[slot] = process_count(&arrays->slots[slot], arrays->peeked_totals);
        return true;
    }
    for (const struct perf_group *perf = counters->perf_groups;
         perf < counters->perf_groups + counters->perf_group_count; perf++)
        if (perf->kind != PERF_GROUP_HARDWARE && !peek_perf_group(perf, counts, &(struct hardware_times){0}))
            return false;
    for (size_t group = 0; group < ARRAY_SIZE(counters->hardware_groups); group++) {
        const struct hardware_group *hardware = &counters->hardware_groups[group];
        struct hardware_times times = {0};
        for (uint32_t i = 0; i < hardware->perf_group_count; i++)
            if (!peek_perf_group(&hardware->perf_groups[i], counts, &times))
                return false;
        if (counters->enabled_slot != NO_SLOT) {
            counts[counters->enabled_slot] += times.enabled_ns;
            counts[counters->missed_slot] += excess(times.enabled_ns, times.running_ns);
        }
    }
    return thread_usage_peek(counters, counts);
}
