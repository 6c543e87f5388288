/* Reads a thread's counters at a span boundary.
 *
 * Hardware events and tracepoints also count ergon's reads, so they form the edges of a boundary: they are
 * read first, and again last if anything costly came between. */
#include "probe/counters/counters.h"

#include "events/counters/rusage.h"
#include "probe/counters/custom.h"
#include "probe/counters/stopped.h"

/* Closing a parked descriptor and drawing its number again takes a program a system call for each number
 * below it. */
#define TRUST_NS_PER_NUMBER 50
#define TRUST_NS_MAX (50 * NS_PER_US)
#define SETTLE_TRIES 3

ALWAYS_INLINE void add_pending(struct counters *counters, uint32_t slot, uint64_t amount)
{
    struct slot_sets *mask = &counters->masks[slot / MASK_BITS];
    counters->arrays.pending[slot] += amount;
    /* For a slot that follows the clock, a reading of no change is news too. */
    mask->pending |= (amount ? UINT64_MAX : mask->clocks) & MASK_BIT(slot);
}

ALWAYS_INLINE uint64_t advance(uint64_t *last, uint64_t now)
{
    uint64_t amount = excess(now, *last);
    *last += amount;
    return amount;
}

static bool read_bank(struct counters *counters, struct bank *bank, bool trusted,
                      struct counter_reading *reading)
{
    if (!(trusted ? counter_set_read_unchecked(&bank->set, reading)
                  : counter_set_read(&bank->set, reading))) {
        counters->broken = true;
        return false;
    }
    if (UNLIKELY(reading->enabled_ns == bank->enabled_ns))
        stopped_check_bank(counters, bank);
    bank->enabled_ns = reading->enabled_ns;
    for (uint32_t i = 0; i < bank->set.count; i++) {
        struct bank_member *member = &bank->members[i];
        uint64_t amount = excess(advance(&member->last, reading->counts[i]), member->bias);
        if (member->slot != NO_SLOT)
            add_pending(counters, member->slot, amount);
        if (i == 0 && bank->kind == BANK_FAULTS)
            counters->new_faults += amount;
    }
    return true;
}

/* Each kind of core runs its own bank, so together they should account for all of the enabled time. */
struct hardware_times {
    uint64_t enabled_ns;
    uint64_t running_ns;
};

static void add_bank_times(struct hardware_times *times, const struct counter_reading *reading)
{
    times->enabled_ns = times->enabled_ns ? times->enabled_ns : reading->enabled_ns;
    times->running_ns += reading->running_ns;
}

static void take_times(struct counters *counters, const struct hardware_times *times)
{
    struct hardware_group *hardware = counters->hardware;
    if (counters->enabled_slot == NO_SLOT || counters->broken)
        return;
    add_pending(counters, counters->enabled_slot, advance(&hardware->enabled_ns, times->enabled_ns));
    add_pending(counters, counters->missed_slot,
                advance(&hardware->missed_ns, excess(times->enabled_ns, times->running_ns)));
}

static void read_hardware_by_kernel(struct counters *counters)
{
    struct hardware_group *hardware = counters->hardware;
    struct counter_reading reading;
    struct hardware_times times = {0};
    if (counters->user_mode)
        hardware->seen_lock = hardware->banks->members[0].page->lock;
    for (uint32_t i = 0; i < hardware->bank_count; i++)
        if (read_bank(counters, &hardware->banks[i], false, &reading))
            add_bank_times(&times, &reading);
    take_times(counters, &times);
}

/* One copy of this code reads at both ends of a stretch, so every event gets the same share of it. */
static NOINLINE bool read_registers(const struct bank *bank, uint64_t *counts)
{
    user_read_fence();
    for (uint32_t i = 0; i < bank->set.count; i++)
        if (!user_read(bank->members[i].page, &counts[i]))
            return false;
    return true;
}

ALWAYS_INLINE bool read_hardware_in_user_space(struct counters *counters)
{
    struct bank *bank = counters->hardware->banks;
    uint64_t counts[COUNTER_SET_MAX];
    if (!read_registers(bank, counts))
        return false;
    for (uint32_t i = 0; i < bank->set.count; i++)
        add_pending(counters, bank->members[i].slot, advance(&bank->members[i].last, counts[i]));
    return true;
}

void counters_discard_own(struct counters *counters)
{
    uint64_t counts[COUNTER_SET_MAX];
    struct bank *bank = counters->user_mode && counters->hardware ? counters->hardware->banks : NULL;
    if (!bank || !read_registers(bank, counts))
        return;
    for (uint32_t i = 0; i < bank->set.count; i++)
        bank->members[i].last = counts[i];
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

static bool read_if_any(struct counters *counters, struct bank *bank)
{
    struct counter_reading reading;
    if (!bank || !bank->set.count)
        return false;
    read_bank(counters, bank, false, &reading);
    return true;
}

/* Each counts the reads of the others, alike at every boundary, so its bias has them. */
ALWAYS_INLINE bool read_tracepoints(struct counters *counters)
{
    if (!counters->tracepoints)
        return false;
    for (struct bank *bank = counters->tracepoints; bank < counters->banks + counters->first_other_bank;
         bank++)
        read_if_any(counters, bank);
    return true;
}

ALWAYS_INLINE bool read_other_banks(struct counters *counters)
{
    bool any = false;
    for (uint32_t i = counters->first_other_bank;
         i < counters->bank_count && counters->banks[i].kind != BANK_HARDWARE; i++)
        any |= read_if_any(counters, &counters->banks[i]);
    return any;
}

/* The kernel touches the page whenever it takes the counters away or gives them back, and only read() tells
 * for how long. The counts so far belong to the stretch that ended, and have been taken. */
static bool read_hardware_times(struct counters *counters, bool regardless)
{
    struct hardware_group *hardware = counters->hardware;
    uint32_t lock = hardware->banks->members[0].page->lock;
    if (lock == hardware->seen_lock && !regardless)
        return false;
    hardware->seen_lock = lock;
    struct counter_reading reading;
    if (counter_set_read(&hardware->banks->set, &reading))
        take_times(counters, &(struct hardware_times){reading.enabled_ns, reading.running_ns});
    else
        counters->broken = true;
    return true;
}

static void read_usage(struct counters *counters)
{
    struct usage usage;
    if (counters->remote ? !usage_of_thread(&usage, counters->tid)
                         : !usage_of_this_thread(&usage, counters->usage_wanted)) {
        counters->broken = true;
        return;
    }
    for (uint32_t first = 0; first < counters->slot_count; first += MASK_BITS) {
        for (uint64_t slots = counters->masks[first / MASK_BITS].usage; slots; slots &= slots - 1) {
            uint32_t slot = first + (uint32_t)__builtin_ctzll(slots);
            add_pending(counters, slot,
                        advance(&counters->arrays.last[slot], usage.counts[counters->arrays.usage[slot]]));
        }
    }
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
    read_bank(counters, counters->faults, trusted, &reading);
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
        add_pending(counters, slot, excess(counts[i], *last));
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
        add_pending(counters, i,
                    advance(&arrays->last[i], process_count(&arrays->slots[i], arrays->process_totals)));
    }
}

enum reread {
    REREAD_MOVED,   /* what is known to have moved */
    REREAD_UNKNOWN, /* and what cannot be watched */
    REREAD_ALL,
};

/* Reads what lies between the edges. Returns whether there was anything to read. */
ALWAYS_INLINE bool read_middle(struct counters *counters, enum reread reread)
{
    uint32_t lock = *counters->watch.lock;
    uint64_t head = *counters->watch.head;
    bool all = reread == REREAD_ALL;
    bool switched =
        all || lock != counters->seen_lock || (reread == REREAD_UNKNOWN && !counters->sees_switches);
    bool faulted = all || head != counters->seen_head || (reread == REREAD_UNKNOWN && counters->polling);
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
    if (switched && counters->usage_wanted) {
        read_usage(counters);
        any = true;
    }
    if (counters->user_mode && counters->hardware)
        any |= read_hardware_times(counters, all);
    return any;
}

bool counters_sample(struct counters *counters)
{
    bool has_tracepoints = read_tracepoints(counters);
    bool by_kernel = read_hardware(counters);
    counters->edges_stale = has_tracepoints | read_other_banks(counters);
    counters->edges_stale |= read_middle(counters, counters->remote ? REREAD_ALL : REREAD_UNKNOWN);
    return by_kernel || counters->edges_stale;
}

uint64_t counters_resample(struct counters *counters, bool everything, bool ticks_from_counter)
{
    if (everything)
        counters->edges_stale |= read_middle(counters, REREAD_ALL);
    /* The return from a system call is where a thread is most often preempted. */
    uint64_t tick = clock_tick(ticks_from_counter);
    for (int i = 0; i < SETTLE_TRIES && read_middle(counters, REREAD_MOVED); i++) {
        counters->edges_stale = true;
        tick = clock_tick(ticks_from_counter);
    }
    if (counters->has_edges && (everything || counters->edges_stale)) {
        bool by_kernel = read_other_banks(counters);
        by_kernel |= read_hardware(counters);
        if (read_tracepoints(counters) || by_kernel)
            tick = clock_tick(ticks_from_counter);
    }
    counters->edges_stale = false;
    return tick;
}

static bool peek_bank(const struct bank *bank, uint64_t *counts, struct hardware_times *times)
{
    struct counter_reading reading;
    if (!bank->set.count)
        return true;
    if (!counter_set_read(&bank->set, &reading))
        return false;
    for (uint32_t i = 0; i < bank->set.count; i++)
        if (bank->members[i].slot != NO_SLOT)
            counts[bank->members[i].slot] += reading.counts[i];
    add_bank_times(times, &reading);
    return true;
}

bool counters_peek(const struct counters *counters, uint64_t *counts)
{
    const struct slot_arrays *arrays = &counters->arrays;
    memset(counts, 0, arrays->capacity * sizeof *counts);
    if (counters->process.is_open) {
        process_counters_read(&counters->process, counters->process_events, arrays->peeked_totals);
        for (uint32_t slot = 0; slot < counters->process_slot_count; slot++)
            counts[slot] = process_count(&arrays->slots[slot], arrays->peeked_totals);
        return true;
    }
    for (const struct bank *bank = counters->banks; bank < counters->banks + counters->bank_count; bank++)
        if (bank->kind != BANK_HARDWARE && !peek_bank(bank, counts, &(struct hardware_times){0}))
            return false;
    for (size_t group = 0; group < ARRAY_SIZE(counters->hardware_groups); group++) {
        const struct hardware_group *hardware = &counters->hardware_groups[group];
        struct hardware_times times = {0};
        for (uint32_t i = 0; i < hardware->bank_count; i++)
            if (!peek_bank(&hardware->banks[i], counts, &times))
                return false;
        if (counters->enabled_slot != NO_SLOT) {
            counts[counters->enabled_slot] += times.enabled_ns;
            counts[counters->missed_slot] += excess(times.enabled_ns, times.running_ns);
        }
    }

    struct usage usage;
    if (counters->usage_wanted && !usage_of_thread(&usage, counters->tid))
        return false;
    for (uint32_t slot = 0; counters->usage_wanted && slot < counters->slot_count; slot++)
        if (arrays->usage[slot])
            counts[slot] = usage.counts[arrays->usage[slot]];
    return true;
}
