#include "events/groups/groups.h"

#include <string.h>

#include "base/pages.h"
#include "events/cause.h"
#include "events/counters/availability.h"
#include "events/counters/group_fit.h"
#include "events/groups/pack.h"
#include "events/names/parser_state.h"
#include "events/names/target.h"
#include "events/topdown.h"

/* What spans count when the user names nothing for them. */
#define DEFAULT_EVENTS "task-clock,page-faults,context-switches,cpu-migrations,cycles,instructions"

/* The classes whose events compete, each for a resource of its own. */
static const struct {
    enum event_class class;
    const char *resource;
} scarce[] = {{EVENT_HARDWARE, "hardware counters"}, {EVENT_BREAKPOINT, "debug registers"}};

struct request {
    struct event_list *list;
    struct event_error *error;
    struct core_pmus cores;
    event_set always_on;
    event_set shared; /* by spans and phases: these never rotate */
    const char *written[EVENT_GROUPS_MAX];
    struct packing packing; /* what pack() has made */
    struct packing of_class;
    char groups[]; /* a copy that may be cut up */
};

event_set groups_written_members(const struct event_list *list, uint32_t group)
{
    return EVENTS_WHERE(list, event, event->written_groups >> group & 1);
}

event_set groups_countable(const struct event_list *list)
{
    return EVENTS_WHERE(list, event, event->source != EVENT_UNAVAILABLE && !event->phases_only);
}

/* Cuts `text` at each ';'. */
static enum event_error_kind parse_groups(struct request *request, char *text, bool unknown_is_for_device)
{
    struct event_list *list = request->list;
    while (text) {
        uint32_t group = list->written_group_count;
        const char *written = strsep(&text, ";");
        if (group == EVENT_GROUPS_MAX)
            return event_fail(request->error, EVENT_ERROR_TOO_MANY_GROUPS,
                              "there are more than %d groups; join some, or count the rest in another run",
                              EVENT_GROUPS_MAX);
        if (!written[strspn(written, ENTRY_SPACE)])
            return event_fail(request->error, EVENT_ERROR_EMPTY_LIST,
                              "group %u is empty; name its events as in -g cycles,instructions, or remove it",
                              group + 1);
        event_set named;
        if (event_list_merge(list, written, unknown_is_for_device, &named, request->error))
            return request->error->kind;
        EVENT_SET_EACH(i, &named)
            list->events[i].written_groups |= 1U << group;
        request->written[list->written_group_count++] = written;
    }
    return EVENT_OK;
}

static bool fits(const struct request *request, event_set events)
{
    return event_group_fits(request->list, events, &request->cores, FIT_PATIENTLY);
}

static bool fits_alone(const struct request *request, event_set events)
{
    return event_group_fits_alone(request->list, events, &request->cores);
}

/* An event that opens, but does not run even alone, becomes unavailable: no grouping would help it. Returns
 * the others. */
static event_set keep_running(const struct request *request, event_set events, enum event_class class)
{
    struct event_list *list = request->list;
    EVENT_SET_EACH(i, &events) {
        if (!fits_alone(request, event_set_with(NO_EVENTS, i))) {
            char cause[EVENT_NOTE_SIZE];
            cause_no_room(cause, class);
            event_set_unavailable(&list->events[i], "%s", cause);
            event_set_remove(&events, i);
        }
    }
    return events;
}

/* Whether those of `events` that have this class fit together. */
static bool class_fits(const struct request *request, event_set events, enum event_class class)
{
    events = event_set_common(events, pack_events_of(request->list, class));
    if (fits(request, events))
        return true;
    event_set running = keep_running(request, events, class);
    return !event_set_equals(running, events) && fits(request, running);
}

static enum event_error_kind check_phases(const struct request *request)
{
    for (size_t i = 0; i < ARRAY_SIZE(scarce); i++) {
        event_set events = event_phase_set(request->list, scarce[i].class);
        if (!fits_alone(request, events) &&
            !fits_alone(request, keep_running(request, events, scarce[i].class)))
            return event_fail(
                request->error, EVENT_ERROR_NO_FIT,
                "the phase events do not fit the %s together, and they never take turns; count some "
                "in another run",
                scarce[i].resource);
    }
    return EVENT_OK;
}

static enum event_error_kind check_room_beside_phases(const struct request *request)
{
    const struct event_list *list = request->list;
    for (size_t i = 0; i < ARRAY_SIZE(scarce); i++) {
        event_set of_phases = event_phase_set(list, scarce[i].class);
        if (event_set_is_empty(&of_phases))
            continue;
        event_set events = pack_events_of(list, scarce[i].class);
        event_set shared = event_set_common(request->shared, events);
        EVENT_SET_EACH(j, &events)
            if (!fits(request, event_set_with(shared, j)) &&
                fits_alone(request, event_set_with(NO_EVENTS, j)))
                return event_fail(
                    request->error, EVENT_ERROR_NO_FIT,
                    "the phase events leave no room in the %s for spans to count %s (an event that "
                    "both count takes two); give fewer phase events",
                    scarce[i].resource, list->events[j].name);
    }
    return EVENT_OK;
}

/* Packs each class that does not fit whole. The classes do not compete, so they share groups. Returns the
 * last resource that ran short, or NULL. */
static const char *pack(struct request *request, event_set events, event_set always_on)
{
    struct packing *all = memset(&request->packing, 0, sizeof *all);
    const char *lacking = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(scarce) && event_set_is_empty(&all->left_out); i++) {
        if (class_fits(request, event_set_union(events, always_on), scarce[i].class))
            continue;
        event_set class = pack_events_of(request->list, scarce[i].class);
        struct packing *packing = memset(&request->of_class, 0, sizeof *packing);
        pack_events(packing, request->list, event_set_common(event_set_without(events, always_on), class),
                    event_set_common(always_on, class), &request->cores);
        for (uint32_t group = 0; group < packing->count; group++)
            all->groups[group] = event_set_union(all->groups[group], packing->groups[group]);
        all->count = (uint32_t)max_u64(all->count, packing->count);
        all->needs_more_groups = packing->needs_more_groups;
        all->left_out = packing->left_out;
        all->parted = event_set_union(all->parted, packing->parted);
        lacking = scarce[i].resource;
    }
    return lacking;
}

static void set_rotation(struct event_list *list, const struct packing *rotation, const event_set *always_on)
{
    list->group_count = rotation->count > 1 ? rotation->count : 0;
    for (uint32_t i = 0; i < list->count; i++) {
        uint32_t groups = 0;
        for (uint32_t group = 0; group < list->group_count; group++)
            if (event_set_has(&rotation->groups[group], i))
                groups |= 1U << group;
        bool in_all = groups == ((uint64_t)1 << list->group_count) - 1;
        list->events[i].groups = in_all || event_set_has(always_on, i) ? 0 : groups;
    }
}

static enum event_error_kind fail_too_many_groups(const struct request *request, const char *lacking)
{
    return event_fail(request->error, EVENT_ERROR_TOO_MANY_GROUPS,
                      "the events need more than %d groups to fit the %s; count some in another run",
                      EVENT_GROUPS_MAX, lacking);
}

static enum event_error_kind rotate_packed(struct request *request)
{
    const struct packing *rotation = &request->packing;
    struct event_list *list = request->list;
    event_set fixed = event_set_union(request->shared, EVENTS_WHERE(list, event, event->is_pinned));
    const char *lacking = pack(request, request->always_on, fixed);
    /* Pinned events that leave the others no room take turns too. */
    if (!event_set_equals(fixed, request->shared) &&
        (!event_set_is_empty(&rotation->left_out) || (lacking && !rotation->count))) {
        fixed = request->shared;
        lacking = pack(request, request->always_on, fixed);
    }
    if (!event_set_is_empty(&rotation->left_out))
        return rotation->needs_more_groups
                   ? fail_too_many_groups(request, lacking)
                   : event_fail(request->error, EVENT_ERROR_NO_FIT,
                                "another program took the %s while ergon tried them; try again", lacking);
    EVENT_SET_EACH(i, &rotation->parted)
        event_add_note(&list->events[i], WARN_BRACES_SPLIT);
    set_rotation(list, rotation, &fixed);
    return EVENT_OK;
}

static enum event_error_kind check_group(struct request *request, uint32_t group)
{
    const struct event_list *list = request->list;
    const struct packing *parts = &request->packing;
    const char *lacking = pack(request, groups_written_members(list, group), request->always_on);
    if (!lacking)
        return EVENT_OK;
    if (parts->needs_more_groups)
        return fail_too_many_groups(request, lacking);
    if (!event_set_is_empty(&parts->left_out))
        return event_fail(
            request->error, EVENT_ERROR_NO_FIT,
            "group %u does not fit: the -e events stay on, and leave no room in the %s for %s; move some "
            "of them into groups",
            group + 1, lacking, list->events[event_set_next(&parts->left_out, 0)].name);
    char split[sizeof request->error->message - 128];
    if (!split_describe(split, sizeof split, list, request->written[group], parts))
        return event_fail(
            request->error, EVENT_ERROR_NO_FIT,
            "group %u does not fit the %s; split it in %u, or give every event with -e to have them packed",
            group + 1, lacking, parts->count);
    return event_fail(request->error, EVENT_ERROR_NO_FIT, "group %u does not fit the %s; split it: %s",
                      group + 1, lacking, split);
}

static enum event_error_kind rotate_written(struct request *request)
{
    struct event_list *list = request->list;
    for (size_t i = 0; i < ARRAY_SIZE(scarce); i++)
        if (!class_fits(request, request->always_on, scarce[i].class))
            return event_fail(
                request->error, EVENT_ERROR_NO_FIT,
                "beside -g the -e events stay on, and they do not fit the %s; move some of them into "
                "groups, or give every event with -e to have them packed",
                scarce[i].resource);
    for (uint32_t group = 0; group < list->written_group_count; group++)
        if (check_group(request, group))
            return request->error->kind;
    struct packing *rotation = &request->packing;
    rotation->count = 0;
    for (uint32_t group = 0; group < list->written_group_count; group++) {
        event_set members = groups_written_members(list, group);
        if (event_set_overlaps(members, groups_countable(list)))
            rotation->groups[rotation->count++] = members;
    }
    set_rotation(list, rotation, &request->always_on);
    return EVENT_OK;
}

/* Nobody asked for the default events, so they are not worth rotating. Spans go without those that this
 * machine cannot count, or cannot count at once. Earlier ones have the first claim. */
static void trim_defaults(const struct request *request)
{
    struct event_list *list = request->list;
    event_set hardware = pack_events_of(list, EVENT_HARDWARE);
    event_set fitting = NO_EVENTS;
    bool all_fit = fits(request, hardware);
    EVENT_SET_EACH(i, &hardware)
        if (all_fit || fits(request, event_set_with(fitting, i)))
            event_set_add(&fitting, i);
    event_set crowded_out = event_set_without(hardware, fitting);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < list->count; i++) {
        struct event *event = &list->events[i];
        event->phases_only |= event->source == EVENT_UNAVAILABLE || event_set_has(&crowded_out, i);
        if (event->for_phases || !event->phases_only)
            memmove(&list->events[kept++], event, sizeof *event);
    }
    list->count = kept;
}

static enum event_error_kind parse_targeted(struct request *request, const char *text, bool for_phases)
{
    if (target_list_is_empty(text))
        return EVENT_OK;
    struct event_error cause;
    event_set named;
    if (target_list_merge(request->list, text, for_phases, &named, &cause))
        return event_fail(request->error, cause.kind, "%s: %s",
                          for_phases ? "--phase-events (ERGON_PHASE_EVENTS)"
                                     : "--work-events (ERGON_WORK_EVENTS)",
                          cause.message);
    EVENT_SET_EACH(i, &named)
        request->list->events[i].stays_on |= !request->list->events[i].phases_only;
    return EVENT_OK;
}

static enum event_error_kind resolve(struct request *request, const struct written_events *written)
{
    struct event_list *list = request->list;
    char *groups = written->groups ? request->groups : NULL;
    list->by_default = !written->events && !groups && target_list_is_empty(written->work_events);
    const char *events = list->by_default ? DEFAULT_EVENTS : written->events;
    event_set named;
    if (events && event_list_merge(list, events, written->unknown_is_for_device, &named, request->error))
        return request->error->kind;
    for (uint32_t i = 0; i < list->count; i++)
        list->events[i].stays_on = true;
    if (parse_targeted(request, written->work_events, false) ||
        parse_groups(request, groups, written->unknown_is_for_device) ||
        parse_targeted(request, written->phase_events, true))
        return request->error->kind;
    if (written->exclude_kernel)
        event_list_exclude_kernel(list);
    if (!topdown_add_leaders(list))
        return event_fail(
            request->error, EVENT_ERROR_TOO_MANY,
            "the list is full, and its top-down events need 'slots' too; count some in another run");
    target_shorten_names(list);
    request->always_on = EVENTS_WHERE(list, event, event->stays_on);
    request->shared = EVENTS_WHERE(list, event, event->for_phases && !event->phases_only);
    for (uint32_t i = 0; i < list->count; i++) {
        struct event *event = &list->events[i];
        if (event->has_no_device) {
            event->for_device = false;
            event_set_unavailable(event, WARN_NO_DEVICE_CHOSEN, EVENT_DEVICES_MAX - 1);
        }
    }
    event_list_try_open(list);
    if (event_list_count_available(list) > EVENT_CPU_MAX)
        return event_fail(
            request->error, EVENT_ERROR_TOO_MANY,
            "the CPU would count %u of these events, and the limit is %d; count some in another run",
            event_list_count_available(list), EVENT_CPU_MAX);
    if (check_phases(request))
        return request->error->kind;
    if (list->by_default) {
        trim_defaults(request);
        return EVENT_OK;
    }
    if (check_room_beside_phases(request))
        return request->error->kind;
    return groups ? rotate_written(request) : rotate_packed(request);
}

enum event_error_kind groups_resolve(struct event_list *list, const struct written_events *written,
                                     struct event_error *error)
{
    /* Under ERGON=1 this runs on a stack of the program's, which may be small. */
    size_t groups_size = written->groups ? strlen(written->groups) + 1 : 0;
    struct request *request = pages_reserve(sizeof *request + groups_size);
    if (!request)
        return event_fail(error, EVENT_ERROR_TOO_LONG, "cannot read the events: out of memory");
    request->list = list;
    request->error = error;
    if (written->groups)
        memcpy(request->groups, written->groups, groups_size);
    core_pmus_find(&request->cores);
    enum event_error_kind kind = resolve(request, written);
    pages_free(request, sizeof *request + groups_size);
    return kind;
}
