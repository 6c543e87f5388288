/* Opens a thread's hardware counters, chooses how to read them, and switches between their groups. */
#include "probe/counters/setup.h"

#include <unistd.h>

#define TRIALS 4

/* A thread can move to another kind of core between choosing a register and reading it, and be killed for
 * reading one that does not exist there. The register of top-down events holds fractions, not counts. */
static bool may_read_in_user_space(const struct plan *plan)
{
    for (uint32_t i = 0; i < plan->events.count; i++)
        if (plan->events.events[i].needs_slots)
            return false;
    return plan->counter_read != COUNTER_READ_SYSCALL && plan->events.core_pmu_count <= 1;
}

static bool is_wanted(const struct counters *counters, const struct event *event)
{
    return event->source == EVENT_FROM_PERF && event->class == EVENT_HARDWARE &&
           event_is_counted_on(event, counters->device);
}

static int open_perf_group(struct counters *counters, const struct plan *plan, uint32_t group,
                           uint32_t core_pmu)
{
    const struct event_list *events = &plan->events;
    uint32_t count = 0;
    for (uint32_t i = 0; i < events->count; i++)
        count += is_wanted(counters, &events->events[i]) && event_is_on_in(&events->events[i], group);
    struct perf_group *perf = counters_add_perf_group(counters, PERF_GROUP_HARDWARE, count > 1);
    int error = 0;
    for (uint32_t i = 0; i < events->count && !error; i++) {
        const struct event *event = &events->events[i];
        bool wanted = is_wanted(counters, event) && event_is_on_in(event, group);
        for (uint32_t j = 0; wanted && j < event->encoding_count && !error; j++) {
            if (event->encodings[j].core_pmu != core_pmu)
                continue;
            struct perf_event_attr attributes = perf_attributes(event, &event->encodings[j]);
            if (events->user_read_bit && may_read_in_user_space(plan))
                attributes.config1 |= ARM_USER_READ_BIT;
            error = perf_group_add_member(perf, event, attributes, counters->arrays.slot_of_event[i]);
        }
    }
    counters_keep_perf_group(counters, perf);
    return error;
}

/* If only other kinds of event rotate, all groups share the entry 0. */
static int open_groups(struct counters *counters, const struct plan *plan, bool rotates,
                       bool *covers_all_cores)
{
    uint32_t core_pmu_count = (uint32_t)max_u64(plan->events.core_pmu_count, 1);
    int error = 0;
    for (uint32_t group = rotates; group <= (rotates ? plan->events.group_count : 0) && !error; group++) {
        struct hardware_group *hardware = &counters->hardware_groups[group];
        hardware->perf_groups = &counters->perf_groups[counters->perf_group_count];
        for (uint32_t core_pmu = 0; core_pmu < core_pmu_count && !error; core_pmu++)
            error = open_perf_group(counters, plan, group, core_pmu);
        hardware->perf_group_count =
            (uint32_t)(&counters->perf_groups[counters->perf_group_count] - hardware->perf_groups);
        *covers_all_cores &= hardware->perf_group_count == 0 || hardware->perf_group_count == core_pmu_count;
    }
    return error;
}

static void control(struct counters *counters, unsigned long request)
{
    for (uint32_t i = 0; counters->hardware && i < counters->hardware->perf_group_count; i++)
        counters->broken |= !counter_set_control(&counters->hardware->perf_groups[i].set, request, NULL);
}

static void start_group(struct counters *counters, uint32_t group)
{
    struct hardware_group *hardware = &counters->hardware_groups[group];
    counters->hardware = hardware->perf_group_count ? hardware : NULL;
    control(counters, PERF_EVENT_IOC_ENABLE);
}

void hardware_switch(struct counters *counters, uint32_t group)
{
    if (counters->hardware == &counters->hardware_groups[0])
        return;
    control(counters, PERF_EVENT_IOC_DISABLE);
    start_group(counters, group);
}

/* Checks the registers against read(), and times both: a hypervisor traps each register read. */
static bool user_reads_work(const struct perf_group *perf, bool must_be_faster)
{
    uint64_t user_ns = UINT64_MAX;
    uint64_t kernel_ns = UINT64_MAX;
    struct counter_reading reading;
    uint64_t counts[COUNTER_SET_MAX] = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        uint64_t start_ns = clock_monotonic_ns();
        for (uint32_t i = 0; i < perf->set.count; i++)
            if (!user_read(perf->members[i].page, &counts[i]))
                return false;
        uint64_t middle_ns = clock_monotonic_ns();
        if (!counter_set_read(&perf->set, &reading))
            return false;
        user_ns = min_u64(user_ns, middle_ns - start_ns);
        kernel_ns = min_u64(kernel_ns, clock_monotonic_ns() - middle_ns);
        for (uint32_t i = 0; i < perf->set.count; i++)
            if (reading.counts[i] - counts[i] > INT32_MAX)
                return false;
    }
    return !must_be_faster || user_ns <= kernel_ns;
}

static bool map_all(struct counters *counters, uint32_t first_perf_group)
{
    for (struct perf_group *perf = &counters->perf_groups[first_perf_group];
         perf < counters->perf_groups + counters->perf_group_count; perf++) {
        for (uint32_t i = 0; i < perf->set.count; i++) {
            perf->members[i].page = counters_map(perf->set.members[i].fd, 1);
            if (!perf->members[i].page)
                return false;
            (void)perf->members[i].page->lock; /* older kernels map it only at the first touch */
        }
    }
    return true;
}

void hardware_unmap(struct counters *counters)
{
    for (struct perf_group *perf = counters->perf_groups;
         perf < counters->perf_groups + counters->perf_group_count; perf++) {
        for (uint32_t i = 0; i < perf->set.count; i++) {
            if (perf->members[i].page)
                counters_unmap(perf->members[i].page, (size_t)getpagesize());
            perf->members[i].page = NULL;
        }
    }
}

static void choose_how_to_read(struct counters *counters, const struct plan *plan, uint32_t first_perf_group)
{
    const struct perf_group *perf = &counters->perf_groups[first_perf_group];
    if (!may_read_in_user_space(plan))
        return;
    bool mapped = map_all(counters, first_perf_group);
    counter_set_control(&perf->set, PERF_EVENT_IOC_ENABLE, NULL);
    counters->user_mode = mapped && user_reads_work(perf, plan->counter_read == COUNTER_READ_AUTO);
    counter_set_control(&perf->set, PERF_EVENT_IOC_DISABLE, NULL);
    if (!counters->user_mode)
        hardware_unmap(counters);
}

/* All or none, so that no event is ever counted on only some of the cores it was meant for. */
int hardware_open(struct counters *counters, const struct plan *plan)
{
    const struct event_list *events = &plan->events;
    uint32_t next_slot = counters->slot_count;
    bool rotates = false;
    for (uint32_t i = 0; i < events->count; i++) {
        if (is_wanted(counters, &events->events[i])) {
            counters->arrays.slot_of_event[i] = (uint16_t)next_slot++;
            rotates |= events->events[i].groups != 0;
        }
    }
    uint32_t first_perf_group = counters->perf_group_count;
    bool covers_all_cores = true;
    int error = open_groups(counters, plan, rotates, &covers_all_cores);
    if (error || counters->perf_group_count == first_perf_group) {
        while (counters->perf_group_count > first_perf_group)
            counter_set_close(&counters->perf_groups[--counters->perf_group_count].set);
        memset(counters->hardware_groups, 0, sizeof counters->hardware_groups);
        return error;
    }

    choose_how_to_read(counters, plan, first_perf_group);
    for (uint32_t i = 0; i < events->count; i++)
        if (is_wanted(counters, &events->events[i]))
            counters_add_slot(
                counters,
                (struct slot){SLOT_EVENT, counters->user_mode ? SOURCE_USER : SOURCE_READ, false, i});
    /* Time on a kind of core that has no perf group cannot be told from time without a counter. */
    if (covers_all_cores) {
        counters->enabled_slot =
            counters_add_slot(counters, (struct slot){SLOT_ENABLED, SOURCE_READ, true, 0});
        counters->missed_slot =
            counters_add_slot(counters, (struct slot){SLOT_MISSED, SOURCE_READ, false, 0});
    }
    start_group(counters, rotates ? counters->group : 0);
    return 0;
}
