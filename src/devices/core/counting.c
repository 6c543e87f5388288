/* Which events each device counts, and which group each of its kernels gets. */
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/text.h"
#include "devices/core/aggregation.h"
#include "devices/core/core.h"

struct kernel_turn {
    struct unit_turn turn;
    uint64_t calls;
    uint64_t draw;
};

/* By event. Under the lock. */
static struct {
    char unit[sizeof((struct device_counter *)0)->unit];
    uint32_t decimals;
    bool is_ratio;
    uint32_t groups;
} taken_events[EVENTS_MAX];

static bool is_meant_for(const struct event *event, uint32_t index)
{
    return !event->devices || (index < EVENT_DEVICES_MAX && event->devices >> index & 1);
}

event_set devices_wanted_events(uint32_t index)
{
    event_set wanted = NO_EVENTS;
    for (uint32_t i = 0; i < core.plan->events.count; i++)
        if (core.plan->events.events[i].for_device && is_meant_for(&core.plan->events.events[i], index))
            event_set_add(&wanted, i);
    return wanted;
}

static void warn_of(const struct device *device, const event_set *events, const char *cause)
{
    struct name_list names = event_list_names(&core.plan->events, events);
    const struct meta_device *description = &device->description;
    if (names.count)
        hook_warn(WARN_DEVICE_CANNOT_COUNT, description->backend, description->index, description->name,
                  names.text, cause);
}

static event_set take_wanted(const struct device *device, const struct device_counting *counting)
{
    event_set taken = NO_EVENTS;
    event_set lacking = NO_EVENTS;
    event_set wanted = devices_wanted_events(device->description.index);
    EVENT_SET_EACH(index, &wanted) {
        char name[EVENT_NAME_SIZE];
        text_copy(name, sizeof name, core.plan->events.events[index].name);
        name[strcspn(name, ":")] = '\0';
        struct device_counter counter = {0};
        if (counting->takes && counting->takes(counting->context, index, name, &counter)) {
            event_set_add(&taken, index);
            devices_lock();
            text_copy(taken_events[index].unit, sizeof taken_events[index].unit, counter.unit);
            taken_events[index].decimals = (uint32_t)min_u64(counter.decimals, META_DECIMALS_MAX);
            taken_events[index].is_ratio = counter.is_ratio || name_is_of_ratio(name);
            devices_unlock();
        } else if (counter.cause[0]) {
            event_set refused = NO_EVENTS;
            event_set_add(&refused, index);
            warn_of(device, &refused, counter.cause);
        } else {
            event_set_add(&lacking, index);
        }
    }
    char cause[EVENT_NOTE_SIZE];
    warning_format(cause, sizeof cause, WARN_NO_SUCH_COUNTER);
    warn_of(device, &lacking, cause);
    return taken;
}

void counting_describe(const struct device *device)
{
    const struct grouping *grouping = &device->grouping;
    for (uint32_t i = 0; i < core.plan->events.count; i++) {
        const struct event *event = &core.plan->events.events[i];
        uint32_t groups = 0;
        for (uint32_t group = 0; group < grouping->count; group++)
            groups |= (uint32_t)event_set_has(&grouping->groups[group], i) << group;
        if (!event->for_device || !groups)
            continue;
        /* It rotates if it does so on any device. */
        if ((uint32_t)__builtin_popcount(groups) < grouping->count)
            taken_events[i].groups |= groups;
        struct meta_event taken = {
            .index = i,
            .available = true,
            .name = event->name,
            .generic = taken_events[i].is_ratio ? GENERIC_RATIO : GENERIC_SUMMED,
            .note = "",
            .groups = taken_events[i].groups,
            .devices = event->devices,
            .unit = taken_events[i].unit,
            .decimals = taken_events[i].decimals,
        };
        ergon_private_describe(&(struct meta_entry){.kind = BLOCK_EVENT, .event = taken});
    }
}

void counting_restart(struct device *device)
{
    const struct plan *plan = core.plan;
    if (!device->grouping.count)
        return;
    /* With a given seed a program repeats its draws. Its forked children must not share them. */
    uint64_t seed = plan_seed(plan) + ((uint64_t)device->description.index << 32) +
                    (core.forks || !plan->has_seed ? (uint64_t)getpid() : 0);
    schedule_init(&device->schedule, plan->rotate, plan->interval ? plan->interval : 1,
                  (uint32_t)((1ULL << device->grouping.count) - 1), seed);
    device->dwell_end_ns = 0;
}

void device_offer_counters(struct device *device, const struct device_counting *counting)
{
    if (!device)
        return;
    const struct event_list *list = &core.plan->events;
    event_set taken = take_wanted(device, counting);
    EVENT_SET_EACH(i, &counting->cpu_events)
        if (event_is_counted_on(&list->events[i], device->description.index))
            event_set_add(&taken, i);
    struct grouping *grouping = calloc(1, sizeof *grouping);
    if (!grouping)
        return;
    grouping_make(grouping, list, &taken, counting->fits, counting->context);
    char cause[EVENT_NOTE_SIZE];
    warning_format(cause, sizeof cause, WARN_COUNTER_DOES_NOT_FIT);
    warn_of(device, &grouping->left_out, cause);
    for (uint32_t split = grouping->split; split; split &= split - 1)
        hook_warn(WARN_DEVICE_GROUP_SPLIT, __builtin_ctz(split) + 1, device->description.backend,
                  device->description.index, device->description.name);
    devices_lock();
    device_adopt(device);
    device->grouping = *grouping;
    device->dwell_ns = core.plan->interval ? 0 : counting->dwell_ns;
    counting_restart(device);
    counting_describe(device);
    devices_unlock();
    free(grouping);
}

uint32_t device_group_count(const struct device *device)
{
    return device ? device->grouping.count : 0;
}

const event_set *device_group(const struct device *device, uint32_t group)
{
    return group < device_group_count(device) ? &device->grouping.groups[group] : NULL;
}

/* A kernel's first calls meet each group once. After that the device stays, for a random time so that no
 * period of the program can match it. */
static void choose_in_dwell(struct device *device, struct kernel_turn *kernel)
{
    struct schedule *schedule = &device->schedule;
    uint64_t now_ns = clock_monotonic_ns();
    if (kernel->calls++ < device->grouping.count)
        schedule_begin(schedule, &kernel->turn);
    else if (now_ns >= device->dwell_end_ns)
        schedule_end_dwell(schedule);
    else
        return;
    device->dwell_end_ns = now_ns + device->dwell_ns / 2 + hash_u64(schedule->random) % device->dwell_ns;
}

void counting_choose(struct device *device, ergon_id unit, struct launch *launch)
{
    struct schedule *schedule = &device->schedule;
    if (device->grouping.count <= 1) {
        launch->wanted = device_group(device, 0);
        launch->dispatch.draw = launch->wanted ? ++schedule->draws : 0;
        return;
    }
    struct kernel_turn *kernel = handle_map_obtain(&device->turns, unit, sizeof *kernel);
    if (!kernel)
        return;
    uint64_t draws = schedule->draws;
    if (device->dwell_ns)
        choose_in_dwell(device, kernel);
    else
        schedule_begin(schedule, &kernel->turn);
    /* Under a balanced interval a draw is one kernel's, and other kernels draw in between. */
    if (schedule->draws != draws || device->dwell_ns || schedule->rotate == ROTATE_SEQUENCE)
        kernel->draw = schedule->draws;
    launch->dispatch.draw = kernel->draw;
    launch->group = schedule->group;
    launch->wanted = &device->grouping.groups[schedule->group];
}
