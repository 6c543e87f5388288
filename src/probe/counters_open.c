/* Sorts a plan's events into banks, opens them, and finds out how each can be read. */
#include "probe/counters.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "events/usage.h"
#include "probe/fault_watch.h"

#define ARM_USER_READ_BIT 2
#define TRIALS 4

static const uint32_t never_switches;
static const uint64_t never_faults;

struct opening {
    struct counters *counters;
    const struct plan *plan;
    int error;
};

static uint8_t add_slot(struct counters *counters, struct slot slot)
{
    counters->clock_slots |= (uint64_t)slot.follows_clock << counters->slot_count;
    counters->slots[counters->slot_count] = slot;
    return (uint8_t)counters->slot_count++;
}

static void add_usage_slot(struct counters *counters, const struct event *event, uint32_t index)
{
    uint8_t slot =
        add_slot(counters, (struct slot){SLOT_EVENT, SOURCE_USAGE, event->class == EVENT_CLOCK, index});
    counters->usage_of_slot[slot] = (uint8_t)event->usage;
    counters->usage_slots |= 1ULL << slot;
    counters->usage_wanted |= USAGE_BIT(event->usage);
}

static enum bank_kind bank_kind_of(const struct event *event)
{
    static const enum bank_kind kinds[] = {
        [EVENT_OTHER] = BANK_OTHER,         [EVENT_CLOCK] = BANK_SCHEDULER,
        [EVENT_SCHEDULER] = BANK_SCHEDULER, [EVENT_FAULT] = BANK_FAULTS,
        [EVENT_HARDWARE] = BANK_HARDWARE,   [EVENT_TRACEPOINT] = BANK_EXPOSED,
        [EVENT_BREAKPOINT] = BANK_EXPOSED,
    };
    return kinds[event->class];
}

static uint32_t events_of_kind(const struct event_list *events, enum bank_kind kind)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < events->count; i++)
        count += events->events[i].source == EVENT_FROM_PERF && bank_kind_of(&events->events[i]) == kind;
    return count;
}

static struct bank *add_bank(struct counters *counters, enum bank_kind kind, bool grouped)
{
    if (counters->bank_count == BANKS_MAX)
        return NULL;
    struct bank *bank = &counters->banks[counters->bank_count++];
    bank->kind = kind;
    bank->set.count = 0;
    bank->set.grouped = grouped;
    return bank;
}

/* Returns the bank, unless it is empty, in which case it must be the last and is dropped. */
static struct bank *keep_bank(struct counters *counters, struct bank *bank)
{
    if (!bank || bank->set.count)
        return bank;
    counters->bank_count--;
    return NULL;
}

static int add_member(struct bank *bank, struct perf_event_attr attributes, uint8_t slot)
{
    int error = bank ? counter_set_add(&bank->set, attributes, 0) : -E2BIG;
    if (!error)
        bank->members[bank->set.count - 1] = (struct bank_member){.slot = slot};
    return error;
}

static void fall_back(struct opening *opening, uint32_t index, int error)
{
    const struct event *event = &opening->plan->events.events[index];
    if (event->usage && (event->class != EVENT_FAULT || !event->modes_chosen))
        add_usage_slot(opening->counters, event, index);
    if (!opening->error)
        opening->error = error;
}

static void open_event(struct opening *opening, struct bank *bank, uint32_t index, bool watches_faults)
{
    const struct event *event = &opening->plan->events.events[index];
    struct perf_event_attr attributes = perf_attributes(event, &event->encodings[0]);
    if (watches_faults)
        fault_watch_prepare(&attributes);
    int error = add_member(bank, attributes, (uint8_t)opening->counters->slot_count);
    if (error)
        fall_back(opening, index, error);
    else
        add_slot(opening->counters,
                 (struct slot){SLOT_EVENT, SOURCE_READ, event->class == EVENT_CLOCK, index});
}

/* A lone fault event watches itself. Several need a leader that sees every fault that any of them counts. */
static void add_fault_leader(struct bank *bank, const struct event_list *events)
{
    struct event all = {.exclude_user = true, .exclude_kernel = true, .exclude_hypervisor = true};
    for (uint32_t i = 0; i < events->count; i++) {
        if (events->events[i].source != EVENT_FROM_PERF || events->events[i].class != EVENT_FAULT)
            continue;
        all.exclude_user &= events->events[i].exclude_user;
        all.exclude_kernel &= events->events[i].exclude_kernel;
    }
    struct perf_event_attr attributes = perf_attributes(
        &all, &(struct event_encoding){.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS});
    fault_watch_prepare(&attributes);
    add_member(bank, attributes, NO_SLOT);
}

static struct bank *open_software_bank(struct opening *opening, enum bank_kind kind)
{
    const struct event_list *events = &opening->plan->events;
    uint32_t count = events_of_kind(events, kind);
    if (!count)
        return NULL;
    struct bank *bank = add_bank(opening->counters, kind, count > 1);
    if (kind == BANK_FAULTS && count > 1)
        add_fault_leader(bank, events);
    for (uint32_t i = 0; i < events->count; i++)
        if (events->events[i].source == EVENT_FROM_PERF && bank_kind_of(&events->events[i]) == kind)
            open_event(opening, bank, i, kind == BANK_FAULTS && count == 1);
    return keep_bank(opening->counters, bank);
}

static void open_other_banks(struct opening *opening)
{
    const struct event_list *events = &opening->plan->events;
    for (uint32_t i = 0; i < events->count; i++) {
        if (events->events[i].source != EVENT_FROM_PERF || events->events[i].class != EVENT_OTHER)
            continue;
        struct bank *bank = add_bank(opening->counters, BANK_OTHER, false);
        open_event(opening, bank, i, false);
        keep_bank(opening->counters, bank);
    }
}

/* A thread can move to another kind of core between choosing a register and reading it, and be killed for
 * reading one that does not exist there. */
static bool may_read_in_user_space(const struct plan *plan)
{
    return plan->counter_read != COUNTER_READ_SYSCALL && plan->events.core_pmu_count <= 1;
}

static int open_hardware_on(struct opening *opening, uint32_t core_pmu, const uint8_t *slots)
{
    const struct event_list *events = &opening->plan->events;
    struct bank *bank = add_bank(opening->counters, BANK_HARDWARE, events_of_kind(events, BANK_HARDWARE) > 1);
    int error = 0;
    for (uint32_t i = 0; i < events->count && !error; i++) {
        const struct event *event = &events->events[i];
        for (uint32_t j = 0; slots[i] != NO_SLOT && j < event->encoding_count && !error; j++) {
            if (event->encodings[j].core_pmu != core_pmu)
                continue;
            struct perf_event_attr attributes = perf_attributes(event, &event->encodings[j]);
            if (events->user_read_bit && may_read_in_user_space(opening->plan))
                attributes.config1 |= ARM_USER_READ_BIT;
            error = add_member(bank, attributes, slots[i]);
        }
    }
    keep_bank(opening->counters, bank);
    return error;
}

/* All or none, so that no event is ever counted on only some of the cores it was meant for. */
static void open_hardware_banks(struct opening *opening)
{
    struct counters *counters = opening->counters;
    const struct event_list *events = &opening->plan->events;
    uint8_t slots[EVENT_LIST_MAX] = {0};
    uint32_t next_slot = counters->slot_count;
    for (uint32_t i = 0; i < events->count; i++) {
        bool wanted =
            events->events[i].source == EVENT_FROM_PERF && events->events[i].class == EVENT_HARDWARE;
        slots[i] = wanted ? (uint8_t)next_slot++ : NO_SLOT;
    }
    if (next_slot == counters->slot_count)
        return;

    uint32_t first_bank = counters->bank_count;
    uint32_t core_pmu_count = (uint32_t)max_u64(events->core_pmu_count, 1);
    for (uint32_t core_pmu = 0; core_pmu < core_pmu_count; core_pmu++) {
        int error = open_hardware_on(opening, core_pmu, slots);
        if (!error)
            continue;
        while (counters->bank_count > first_bank)
            counter_set_close(&counters->banks[--counters->bank_count].set);
        opening->error = error;
        return;
    }
    counters->hardware = &counters->banks[first_bank];
    for (uint32_t i = 0; i < events->count; i++)
        if (slots[i] != NO_SLOT)
            add_slot(counters, (struct slot){SLOT_EVENT, SOURCE_READ, false, i});
    /* Time on a kind of core that has no bank cannot be told from time without a counter. */
    if (counters->bank_count - first_bank == core_pmu_count) {
        counters->enabled_slot = add_slot(counters, (struct slot){SLOT_ENABLED, SOURCE_READ, true, 0});
        counters->missed_slot = add_slot(counters, (struct slot){SLOT_MISSED, SOURCE_READ, false, 0});
    }
}

static perf_page *map_pages(int fd, size_t size)
{
    perf_page *page = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    return page == MAP_FAILED ? NULL : page;
}

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static bool watch_through(struct counters *counters, const struct counter_set *set, size_t pages)
{
    perf_page *page = set->count ? map_pages(set->members[0].fd, pages * page_size()) : NULL;
    if (!page)
        return false;
    counters->watch_page = (void *)page;
    counters->watch_size = pages * page_size();
    counters->watch.lock = &page->lock;
    if (pages > 1)
        counters->watch.head = (const volatile uint64_t *)&page->data_head;
    return true;
}

static bool watch_through_dummy(struct counters *counters)
{
    struct counter_set set = {0};
    struct event user_only = {.exclude_kernel = true, .exclude_hypervisor = true};
    struct event_encoding dummy = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};
    counter_set_add(&set, perf_attributes(&user_only, &dummy), 0);
    bool watching =
        counter_set_control(&set, PERF_EVENT_IOC_ENABLE, NULL) && watch_through(counters, &set, 1);
    /* The mapping keeps the event alive. */
    counter_set_close(&set);
    return watching;
}

/* Mappings count against the locked-memory limit; without one, everything is read at each boundary. */
static void start_watching(struct counters *counters)
{
    struct bank *faults = counters->faults;
    bool has_leader = faults && (!faults->set.grouped || faults->members[0].slot == NO_SLOT);
    counters->has_ring = has_leader && watch_through(counters, &faults->set, 2);
    counters->polling = faults != NULL;
    if (counters->usage_wanted & ~(USAGE_BIT(USAGE_SWITCHES) | USAGE_BIT(USAGE_CPU_TIME)))
        return;
    counters->sees_switches =
        counters->has_ring ||
        (counters->scheduler && watch_through(counters, &counters->scheduler->set, 1)) ||
        (counters->usage_wanted && watch_through_dummy(counters));
}

static void mark_source(struct counters *counters, const struct bank *bank, enum slot_source source)
{
    for (uint32_t i = 0; i < bank->set.count; i++)
        if (bank->members[i].slot != NO_SLOT)
            counters->slots[bank->members[i].slot].source = (uint8_t)source;
}

static void unmap_members(struct bank *bank)
{
    for (uint32_t i = 0; i < bank->set.count; i++) {
        if (bank->members[i].page)
            munmap((void *)bank->members[i].page, page_size());
        bank->members[i].page = NULL;
    }
}

/* Checks the registers against read(), and times both: a hypervisor traps each register read. */
static bool user_reads_work(const struct bank *bank, bool must_be_faster)
{
    uint64_t user_ns = UINT64_MAX;
    uint64_t kernel_ns = UINT64_MAX;
    struct counter_reading reading;
    uint64_t counts[COUNTER_SET_MAX];
    for (int trial = 0; trial < TRIALS; trial++) {
        uint64_t start_ns = clock_monotonic_ns();
        for (uint32_t i = 0; i < bank->set.count; i++)
            if (!bank->members[i].page || !user_read(bank->members[i].page, &counts[i]))
                return false;
        uint64_t middle_ns = clock_monotonic_ns();
        if (!counter_set_is_intact(&bank->set) || !counter_set_read(&bank->set, &reading))
            return false;
        user_ns = min_u64(user_ns, middle_ns - start_ns);
        kernel_ns = min_u64(kernel_ns, clock_monotonic_ns() - middle_ns);
        for (uint32_t i = 0; i < bank->set.count; i++)
            if (reading.counts[i] - counts[i] > INT32_MAX)
                return false;
    }
    return !must_be_faster || user_ns <= kernel_ns;
}

static void choose_hardware_read(struct counters *counters, const struct plan *plan)
{
    struct bank *bank = counters->hardware;
    for (uint32_t i = 0; i < bank->set.count; i++)
        bank->members[i].page = map_pages(bank->set.members[i].fd, page_size());
    counters->user_mode = user_reads_work(bank, plan->counter_read == COUNTER_READ_AUTO);
    if (counters->user_mode)
        mark_source(counters, bank, SOURCE_USER);
    else
        unmap_members(bank);
}

/* Two boundaries with nothing between them show what the reads themselves count. */
static void measure_bias(struct counters *counters, struct bank *bank)
{
    uint64_t least[COUNTER_SET_MAX];
    memset(least, 0xff, sizeof least);
    for (int trial = 0; trial < TRIALS; trial++) {
        counters_resample(counters, true, false);
        memset(counters->pending, 0, sizeof counters->pending);
        counters_sample(counters);
        for (uint32_t i = 0; i < bank->set.count; i++)
            least[i] = min_u64(least[i], counters->pending[bank->members[i].slot]);
    }
    for (uint32_t i = 0; i < bank->set.count; i++)
        bank->members[i].bias = least[i];
}

int counters_open(struct counters *counters, const struct plan *plan)
{
    memset(counters, 0, offsetof(struct counters, banks));
    counters->watch = (struct counter_watch){&never_switches, &never_faults};
    counters->tid = (pid_t)syscall(SYS_gettid);
    counters->enabled_slot = NO_SLOT;

    struct opening opening = {counters, plan, 0};
    counters->scheduler = open_software_bank(&opening, BANK_SCHEDULER);
    counters->faults = open_software_bank(&opening, BANK_FAULTS);
    uint32_t cached_banks = counters->bank_count;
    open_hardware_banks(&opening);
    struct bank *exposed = open_software_bank(&opening, BANK_EXPOSED);
    open_other_banks(&opening);
    counters->has_edges = counters->bank_count > cached_banks;
    for (uint32_t i = 0; i < plan->events.count; i++)
        if (plan->events.events[i].source == EVENT_FROM_USAGE)
            add_usage_slot(counters, &plan->events.events[i], i);

    for (uint32_t i = 0; i < counters->bank_count; i++)
        counter_set_control(&counters->banks[i].set, PERF_EVENT_IOC_ENABLE, NULL);
    start_watching(counters);
    if (counters->scheduler && counters->sees_switches)
        mark_source(counters, counters->scheduler, SOURCE_CACHED);
    if (counters->faults && counters->has_ring)
        mark_source(counters, counters->faults, SOURCE_CACHED);
    if (counters->hardware && may_read_in_user_space(plan))
        choose_hardware_read(counters, plan);
    if (exposed)
        measure_bias(counters, exposed);

    /* The first reading is the origin. */
    counters_sample(counters);
    counters_resample(counters, true, false);
    memset(counters->pending, 0, sizeof counters->pending);
    counters->pending_slots = 0;
    return opening.error;
}

void counters_close(struct counters *counters, bool mapped)
{
    if (mapped && counters->watch_page)
        munmap(counters->watch_page, counters->watch_size);
    if (mapped && counters->hardware)
        unmap_members(counters->hardware);
    while (counters->bank_count)
        counter_set_close(&counters->banks[--counters->bank_count].set);
    counters->watch_page = NULL;
    counters->hardware = NULL;
}
