/* Sorts a plan's events into perf groups, opens them, and finds out how each can be read. */
#include "probe/counters/setup.h"

#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "events/counters/rusage.h"
#include "probe/counters/fault_watch.h"
#include "probe/counters/thread_usage.h"
#include "probe/recorder.h"

#define PERF_GROUP_EVENTS_MAX (COUNTER_SET_MAX - 1) /* beside a leader */
#define BIAS_TRIALS 4
#define USUAL_MAX_MAP_COUNT 65530

static const uint32_t never_switches;
static const uint64_t never_faults;

struct opening {
    struct counters *counters;
    const struct plan *plan;
    int error;
    uint32_t next[PERF_GROUP_OTHER + 1]; /* of each kind, the events before this one have been opened */
};

uint16_t counters_add_slot(struct counters *counters, struct slot slot)
{
    uint32_t number = counters->slot_count;
    counters->masks[number / MASK_BITS].clocks |= slot.follows_clock ? MASK_BIT(number) : 0;
    counters->arrays.slots[number] = slot;
    counters->arrays.pending[number] = counters->arrays.recorded[number] = counters->arrays.last[number] = 0;
    counters->arrays.usage[number] = USAGE_NONE;
    return (uint16_t)counters->slot_count++;
}

static enum perf_group_kind perf_group_kind_of(const struct event *event)
{
    static const enum perf_group_kind kinds[] = {
        [EVENT_OTHER] = PERF_GROUP_OTHER,
        [EVENT_CLOCK] = PERF_GROUP_SCHEDULER,
        [EVENT_SCHEDULER] = PERF_GROUP_SCHEDULER,
        [EVENT_FAULT] = PERF_GROUP_FAULTS,
        [EVENT_HARDWARE] = PERF_GROUP_HARDWARE,
        [EVENT_TRACEPOINT] = PERF_GROUP_TRACEPOINTS,
        [EVENT_BREAKPOINT] = PERF_GROUP_BREAKPOINTS,
    };
    return kinds[event->class];
}

static bool belongs_in(const struct counters *counters, const struct event *event, enum perf_group_kind kind)
{
    return event->source == EVENT_FROM_PERF && perf_group_kind_of(event) == kind &&
           event_is_counted_on(event, counters->device);
}

static uint32_t events_of_kind(const struct counters *counters, const struct event_list *events,
                               enum perf_group_kind kind)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < events->count; i++)
        count += belongs_in(counters, &events->events[i], kind);
    return count;
}

static size_t most_perf_groups(const struct event_list *events)
{
    size_t of_kind[PERF_GROUP_OTHER + 1] = {0};
    for (uint32_t i = 0; i < events->count; i++)
        of_kind[perf_group_kind_of(&events->events[i])] += events->events[i].source == EVENT_FROM_PERF;
    /* A perf group is added before it is known to be kept. */
    size_t count = 1 + of_kind[PERF_GROUP_OTHER] + (of_kind[PERF_GROUP_BREAKPOINTS] != 0);
    for (enum perf_group_kind kind = PERF_GROUP_SCHEDULER; kind <= PERF_GROUP_FAULTS; kind++)
        count += (of_kind[kind] != 0) + excess(of_kind[kind], PERF_GROUP_EVENTS_MAX);
    count += (of_kind[PERF_GROUP_TRACEPOINTS] + PERF_GROUP_EVENTS_MAX - 1) / PERF_GROUP_EVENTS_MAX;
    return count + (of_kind[PERF_GROUP_HARDWARE]
                        ? max_u64(events->group_count, 1) * max_u64(events->core_pmu_count, 1)
                        : 0);
}

void counters_lay_out(struct counters *counters, const struct plan *plan, struct arena_layout *layout)
{
    const struct event_list *events = &plan->events;
    struct slot_arrays *arrays = &counters->arrays;
    arrays->capacity = event_list_count_available(events) + 2 + CUSTOMS_MAX;
    ARENA_LAY_OUT(layout, arrays->pending, arrays->capacity);
    ARENA_LAY_OUT(layout, arrays->recorded, arrays->capacity);
    ARENA_LAY_OUT(layout, arrays->last, arrays->capacity);
    ARENA_LAY_OUT(layout, arrays->usage, arrays->capacity);
    ARENA_LAY_OUT(layout, arrays->slots, arrays->capacity);
    ARENA_LAY_OUT(layout, arrays->slot_of_event, events->count);
    ARENA_LAY_OUT(layout, arrays->process_totals, plan->process_scope ? events->count : 0);
    ARENA_LAY_OUT(layout, arrays->peeked_totals, plan->process_scope ? events->count : 0);
    ARENA_LAY_OUT(layout, counters->perf_groups, most_perf_groups(events));
}

struct perf_group *counters_add_perf_group(struct counters *counters, enum perf_group_kind kind, bool grouped)
{
    struct perf_group *perf = &counters->perf_groups[counters->perf_group_count++];
    perf->kind = kind;
    perf->enabled_ns = 0;
    perf->set.count = 0;
    perf->set.grouped = grouped;
    return perf;
}

struct perf_group *counters_keep_perf_group(struct counters *counters, struct perf_group *perf)
{
    if (perf->set.count)
        return perf;
    counters->perf_group_count--;
    return NULL;
}

int perf_group_add_member(struct perf_group *perf, const struct event *event,
                          struct perf_event_attr attributes, uint16_t slot)
{
    int error = counter_set_add(&perf->set, attributes, event_pid(event), event_cpu(event));
    if (!error)
        perf->members[perf->set.count - 1] = (struct perf_group_member){.slot = slot};
    return error;
}

static void fall_back(struct opening *opening, uint32_t index, int error)
{
    const struct event *event = &opening->plan->events.events[index];
    if (event_can_use_usage(event) || thread_usage_has(event))
        thread_usage_add_slot(opening->counters, event, index);
    if (!opening->error)
        opening->error = error;
}

static void open_event(struct opening *opening, struct perf_group *perf, uint32_t index, bool watches_faults)
{
    const struct event *event = &opening->plan->events.events[index];
    struct perf_event_attr attributes = perf_attributes(event, &event->encodings[0]);
    if (watches_faults)
        fault_watch_prepare(&attributes);
    int error = perf_group_add_member(perf, event, attributes, (uint16_t)opening->counters->slot_count);
    if (error)
        fall_back(opening, index, error);
    else
        counters_add_slot(opening->counters,
                          (struct slot){SLOT_EVENT, SOURCE_READ, event->class == EVENT_CLOCK, index});
}

/* A lone fault event watches itself. Several need a leader that sees every fault that any of them counts. */
static void add_fault_leader(struct perf_group *perf, const struct event_list *events)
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
    perf_group_add_member(perf, &all, attributes, NO_SLOT);
}

static struct perf_group *open_software_perf_group(struct opening *opening, enum perf_group_kind kind)
{
    const struct event_list *events = &opening->plan->events;
    uint32_t count = events_of_kind(opening->counters, events, kind);
    if (!count)
        return NULL;
    struct perf_group *perf = counters_add_perf_group(opening->counters, kind, count > 1);
    if (kind == PERF_GROUP_FAULTS && count > 1)
        add_fault_leader(perf, events);
    uint32_t *next = &opening->next[kind];
    for (uint32_t tried = 0; *next < events->count && tried < PERF_GROUP_EVENTS_MAX; ++*next) {
        if (belongs_in(opening->counters, &events->events[*next], kind)) {
            open_event(opening, perf, *next, kind == PERF_GROUP_FAULTS && count == 1);
            tried++;
        }
    }
    return counters_keep_perf_group(opening->counters, perf);
}

static void open_tracepoint_perf_groups(struct opening *opening)
{
    struct counters *counters = opening->counters;
    const struct event_list *events = &opening->plan->events;
    for (uint32_t left = events_of_kind(counters, events, PERF_GROUP_TRACEPOINTS); left;
         left = (uint32_t)excess(left, PERF_GROUP_EVENTS_MAX)) {
        struct perf_group *perf = open_software_perf_group(opening, PERF_GROUP_TRACEPOINTS);
        counters->tracepoints = counters->tracepoints ? counters->tracepoints : perf;
    }
}

static void open_other_perf_groups(struct opening *opening)
{
    const struct event_list *events = &opening->plan->events;
    for (uint32_t i = 0; i < events->count; i++) {
        enum perf_group_kind kind = perf_group_kind_of(&events->events[i]);
        bool found_no_room = kind <= PERF_GROUP_FAULTS && i >= opening->next[kind];
        if ((kind != PERF_GROUP_OTHER && !found_no_room) ||
            !belongs_in(opening->counters, &events->events[i], kind))
            continue;
        struct perf_group *perf = counters_add_perf_group(opening->counters, PERF_GROUP_OTHER, false);
        open_event(opening, perf, i, false);
        counters_keep_perf_group(opening->counters, perf);
    }
}

/* A breakpoint holds its debug register even while it is disabled, so a switch closes and opens. */
static int open_breakpoints(struct counters *counters, const struct event_list *events)
{
    struct perf_group *perf = counters->breakpoints;
    int first_error = 0;
    counter_set_close(&perf->set);
    for (uint32_t mask = 0; mask < MASKS_FOR(counters->slot_count); mask++)
        counters->masks[mask].missing = 0;
    for (uint32_t i = 0; i < events->count; i++) {
        const struct event *event = &events->events[i];
        if (!belongs_in(counters, event, PERF_GROUP_BREAKPOINTS) || !event_is_on_in(event, counters->group))
            continue;
        uint16_t slot = counters->arrays.slot_of_event[i];
        int error = perf_group_add_member(perf, event, perf_attributes(event, &event->encodings[0]), slot);
        counters->masks[slot / MASK_BITS].missing |= error ? MASK_BIT(slot) : 0;
        first_error = first_error ? first_error : error;
    }
    counter_set_control(&perf->set, PERF_EVENT_IOC_ENABLE, NULL);
    return first_error;
}

static void open_breakpoint_perf_group(struct opening *opening)
{
    struct counters *counters = opening->counters;
    const struct event_list *events = &opening->plan->events;
    if (!events_of_kind(counters, events, PERF_GROUP_BREAKPOINTS))
        return;
    for (uint32_t i = 0; i < events->count; i++) {
        if (!belongs_in(counters, &events->events[i], PERF_GROUP_BREAKPOINTS))
            continue;
        counters->arrays.slot_of_event[i] =
            counters_add_slot(counters, (struct slot){SLOT_EVENT, SOURCE_READ, false, i});
        counters->reopens_at_switch |= events->events[i].groups != 0;
    }
    counters->breakpoints = counters_add_perf_group(counters, PERF_GROUP_BREAKPOINTS, true);
    int error = open_breakpoints(counters, events);
    opening->error = opening->error ? opening->error : error;
}

void counters_switch(struct counters *counters, const struct plan *plan, uint32_t group)
{
    if (group == counters->group)
        return;
    counters->is_switching = true;
    hardware_switch(counters, group);
    counters->group = group;
    counters->edges_stale = true;
    if (counters->reopens_at_switch)
        open_breakpoints(counters, &plan->events);
    counters->is_switching = false;
}

static bool is_exempt_from_locked_limit(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct rights[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, rights) == 0 && rights[0].effective & CAP_TO_MASK(CAP_IPC_LOCK);
}

/* Each of these mappings stands alone, and the program may need nearly all that the kernel allows. */
static uint32_t mapping_quota(void)
{
    static uint64_t limit;
    char text[24];
    if (!limit &&
        (file_read_text(text, sizeof text, "/proc/sys/vm/max_map_count") < 0 || !text_to_u64(text, &limit)))
        limit = USUAL_MAX_MAP_COUNT;
    return (uint32_t)(limit / 32);
}

/* The kernel charges these mappings to the same accounts as the program's RDMA and io_uring buffers. */
perf_page *counters_map(int fd, size_t pages)
{
    size_t size = pages * (size_t)getpagesize();
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
        recorder.locked_bytes + size > limit.rlim_cur / LOCKED_LIMIT_SHARE && !is_exempt_from_locked_limit())
        return NULL;
    perf_page *page = recorder.counter_mappings < mapping_quota()
                          ? mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0)
                          : MAP_FAILED;
    if (page == MAP_FAILED)
        return NULL;
    recorder.locked_bytes += size;
    recorder.counter_mappings++;
    return page;
}

void counters_unmap(const volatile void *page, size_t size)
{
    munmap((void *)page, size);
    recorder.locked_bytes -= size;
    recorder.counter_mappings--;
}

static bool watch_through(struct counters *counters, const struct counter_set *set, size_t pages)
{
    perf_page *page = set->count ? counters_map(set->members[0].fd, pages) : NULL;
    if (!page)
        return false;
    counters->watch_page = (void *)page;
    counters->watch_size = pages * (size_t)getpagesize();
    counters->watch.lock = &page->lock;
    if (pages > 1)
        counters->watch.head = (const volatile uint64_t *)&page->data_head;
    return true;
}

bool counters_watch_alone(struct counters *counters, struct perf_event_attr attributes, size_t pages)
{
    struct counter_set set = {0};
    counter_set_add(&set, attributes, 0, -1);
    bool watching =
        counter_set_control(&set, PERF_EVENT_IOC_ENABLE, NULL) && watch_through(counters, &set, pages);
    /* The mapping keeps the event alive. */
    counter_set_close(&set);
    return watching;
}

static bool watch_through_dummy(struct counters *counters)
{
    struct event user_only = {.exclude_kernel = true, .exclude_hypervisor = true};
    struct event_encoding dummy = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};
    return counters_watch_alone(counters, perf_attributes(&user_only, &dummy), 1);
}

void counters_stop_watching(struct counters *counters)
{
    counters->watch = (struct counter_watch){&never_switches, &never_faults};
    counters->sees_switches = false;
    if (counters->watch_page)
        counters_unmap(counters->watch_page, counters->watch_size);
    counters->watch_page = NULL;
}

/* Mappings count against the locked-memory limit; without one, everything is read at each boundary. */
static void start_watching(struct counters *counters)
{
    struct perf_group *faults = counters->faults;
    bool has_leader = faults && (!faults->set.grouped || faults->members[0].slot == NO_SLOT);
    counters->has_ring = has_leader && watch_through(counters, &faults->set, 2);
    counters->polling = faults != NULL;
    if (counters->usage_wanted & ~(USAGE_BIT(USAGE_SWITCHES) | USAGE_CLOCKS))
        return;
    counters->sees_switches =
        counters->has_ring ||
        (counters->scheduler && watch_through(counters, &counters->scheduler->set, 1)) ||
        (counters->usage_wanted && watch_through_dummy(counters));
}

static void mark_source(struct counters *counters, const struct perf_group *perf, enum slot_source source)
{
    for (uint32_t i = 0; i < perf->set.count; i++)
        if (perf->members[i].slot != NO_SLOT)
            counters->arrays.slots[perf->members[i].slot].source = (uint8_t)source;
}

static void forget_pending(struct counters *counters)
{
    memset(counters->arrays.pending, 0, counters->slot_count * sizeof *counters->arrays.pending);
    for (uint32_t mask = 0; mask < MASKS_FOR(counters->slot_count); mask++)
        counters->masks[mask].pending = 0;
}

/* Two boundaries with nothing between them show what the reads themselves count. */
static void measure_bias(struct counters *counters, struct perf_group *perf)
{
    uint64_t least[COUNTER_SET_MAX];
    memset(least, 0xff, sizeof least);
    for (int trial = 0; trial < BIAS_TRIALS; trial++) {
        counters_reread(counters, true, false);
        forget_pending(counters);
        counters_read(counters, STRETCH_USUAL);
        for (uint32_t i = 0; i < perf->set.count; i++)
            least[i] = min_u64(least[i], counters->arrays.pending[perf->members[i].slot]);
    }
    for (uint32_t i = 0; i < perf->set.count; i++)
        perf->members[i].bias = least[i];
}

static void share_process_counters(struct counters *counters, const struct event_list *events)
{
    counters->process = recorder.whole_process;
    counters->process_events = events;
    counters->has_edges = true;
    bool has_times = false;
    event_set open = event_set_union(counters->process.from_perf, counters->process.from_usage);
    EVENT_SET_EACH(i, &open) {
        if (events->events[i].phases_only)
            continue;
        counters_add_slot(counters, (struct slot){SLOT_EVENT, SOURCE_PROCESS, false, i});
        if (has_times || !event_can_miss_time(events, &events->events[i]))
            continue;
        counters_add_slot(counters, (struct slot){SLOT_ENABLED, SOURCE_PROCESS, false, i});
        counters_add_slot(counters, (struct slot){SLOT_MISSED, SOURCE_PROCESS, false, i});
        has_times = true;
    }
    counters->process_slot_count = counters->slot_count;
}

static void add_usage_slots(struct counters *counters, const struct event_list *events, bool for_perf_too)
{
    for (uint32_t i = 0; i < events->count; i++)
        if ((for_perf_too || events->events[i].source == EVENT_FROM_USAGE) &&
            event_is_counted_on(&events->events[i], counters->device))
            thread_usage_add_slot(counters, &events->events[i], i);
}

static bool needs_perf(const struct counters *counters, const struct event_list *events)
{
    for (const struct event *event = events->events; event < events->events + events->count; event++)
        if (event->source == EVENT_FROM_PERF && event_is_counted_on(event, counters->device) &&
            !thread_usage_has(event))
            return true;
    return false;
}

/* Timer ticks move the user and system times, and nothing shows that. */
static void use_only_usage(struct counters *counters, const struct event_list *events)
{
    add_usage_slots(counters, events, true);
    counters->usage_watch.is_possible =
        counters->usage_wanted &&
        !(counters->usage_wanted & (USAGE_BIT(USAGE_USER_TIME) | USAGE_BIT(USAGE_SYSTEM_TIME)));
}

static int open_thread_counters(struct counters *counters, const struct plan *plan)
{
    struct opening opening = {.counters = counters, .plan = plan};
    counters->scheduler = open_software_perf_group(&opening, PERF_GROUP_SCHEDULER);
    counters->faults = open_software_perf_group(&opening, PERF_GROUP_FAULTS);
    uint32_t cached_perf_groups = counters->perf_group_count;
    open_tracepoint_perf_groups(&opening);
    counters->first_other_perf_group = counters->perf_group_count;
    open_other_perf_groups(&opening);
    for (uint32_t i = 0; i < counters->perf_group_count; i++)
        counter_set_control(&counters->perf_groups[i].set, PERF_EVENT_IOC_ENABLE, NULL);
    open_breakpoint_perf_group(&opening);
    int hardware_error = hardware_open(counters, plan);
    counters->has_edges = counters->perf_group_count > cached_perf_groups;
    add_usage_slots(counters, &plan->events, false);

    start_watching(counters);
    if (counters->scheduler && counters->sees_switches)
        mark_source(counters, counters->scheduler, SOURCE_CACHED);
    if (counters->faults && counters->has_ring)
        mark_source(counters, counters->faults, SOURCE_CACHED);
    for (struct perf_group *perf = counters->tracepoints;
         perf && perf < counters->perf_groups + counters->first_other_perf_group; perf++)
        measure_bias(counters, perf);
    return opening.error ? opening.error : hardware_error;
}

int counters_open(struct counters *counters, const struct plan *plan, uint32_t device, uint32_t group)
{
    memset(counters, 0, offsetof(struct counters, perf_groups));
    counters_stop_watching(counters);
    counters->sched_file.fd = -1;
    counters->tid = (pid_t)syscall(SYS_gettid);
    counters->enabled_slot = NO_SLOT;
    counters->device = device;
    counters->group = group;

    int error = 0;
    if (plan->process_scope)
        share_process_counters(counters, &plan->events);
    else if (needs_perf(counters, &plan->events))
        error = open_thread_counters(counters, plan);
    else
        use_only_usage(counters, &plan->events);

    thread_usage_start(counters, &plan->events);
    /* The first reading is the origin. */
    if (counters->perf_group_count || counters->process.is_open) {
        counters_read(counters, STRETCH_LONG);
        counters_reread(counters, true, false);
        forget_pending(counters);
    }
    counters->first_custom = counters->slot_count;
    return error;
}

bool counters_figure(const struct counters *counters, uint32_t slot, const struct usage *usage,
                     uint64_t *count)
{
    const struct slot *about = &counters->arrays.slots[slot];
    return slot < counters->first_custom && about->role == SLOT_EVENT &&
           usage_figure(usage, &recorder.plan.events.events[about->event], count);
}

void counters_add_earlier(struct counters *counters, const struct usage *earlier)
{
    for (uint32_t slot = 0; slot < counters->slot_count; slot++) {
        uint64_t count = 0;
        if (!counters->process_slot_count && counters_figure(counters, slot, earlier, &count))
            counters->arrays.pending[slot] = count;
        else
            counters_lose(counters, slot);
        counters->masks[slot / MASK_BITS].pending |= MASK_BIT(slot);
    }
}

void counters_close(struct counters *counters)
{
    counters_stop_watching(counters);
    held_file_close(&counters->sched_file);
    hardware_unmap(counters);
    while (counters->perf_group_count)
        counter_set_close(&counters->perf_groups[--counters->perf_group_count].set);
    counters->hardware = NULL;
}
