#include "launch/request.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/containers/heap.h"
#include "base/warnings/warning.h"
#include "events/counters/rusage.h"
#include "events/groups/groups.h"
#include "plan/quantity.h"

static void print_line(const char *heading, const char *text)
{
    AUTO_FREE char *safe = heap_escape(text, TEXT_TERMINAL);
    printf("%s%s\n", heading, safe);
}

static void print_devices(const char *heading, uint64_t devices)
{
    AUTO_FREE char *list = NULL;
    for (unsigned device = 0; device < EVENT_DEVICES_MAX; device++)
        if (devices >> device & 1)
            heap_append_format(&list, ", ", "%u", device);
    print_line(heading, list ? list : "current");
}

static void print_event(const struct event *event)
{
    print_line("event: ", event->name);
    if (event->devices)
        print_devices("  devices: ", event->devices);
    if (event->for_phases)
        puts(event->phases_only ? "  for phases only" : "  for spans and phases");
    if (event->has_target)
        printf("  target: pid=%" PRId32 " cpu=%" PRId32 "\n", event->pid, event->cpu);
    if (event->for_device)
        puts("  held for a device");
    if (event->source == EVENT_FROM_USAGE)
        printf("  %s\n", usage_origin(event->usage));
    for (uint32_t i = 0; event->source == EVENT_FROM_PERF && i < event->encoding_count; i++) {
        const struct event_encoding *encoding = &event->encodings[i];
        printf("  from perf: type=%" PRIu32 " config=0x%" PRIx64, encoding->type, encoding->config);
        if (encoding->config1 || encoding->config2)
            printf(" config1=0x%" PRIx64 " config2=0x%" PRIx64, encoding->config1, encoding->config2);
        printf(" modes=%s%s%s%s\n", event->exclude_user ? "" : "u", event->exclude_kernel ? "" : "k",
               event->exclude_hypervisor ? "" : "h",
               event->exclude_guest  ? "H"
               : event->exclude_host ? "G"
                                     : "");
    }
    if (event->note[0])
        print_line(event->source == EVENT_UNAVAILABLE ? "  unavailable: " : "  note: ",
                   warning_text((char[EVENT_NOTE_SIZE]){0}, EVENT_NOTE_SIZE, event->note));
}

static void print_names(const char *heading, const struct event_list *list, event_set events)
{
    AUTO_FREE char *names = NULL;
    EVENT_SET_EACH(i, &events)
        heap_append(&names, ", ", list->events[i].name);
    print_line(heading, names ? names : "time");
}

static void print_written_groups(const struct event_list *list)
{
    uint32_t on_cpu = 0;
    for (uint32_t group = 0; group < list->written_group_count; group++) {
        event_set members = groups_written_members(list, group);
        printf("group %" PRIu32, group + 1);
        print_names(": ", list, members);
        if (!event_set_overlaps(members, groups_countable(list)))
            puts("  drops out on the CPU, which can count none of it");
        else if (!list->group_count)
            puts("  stays on, as the CPU's only group");
        else if (on_cpu++ != group)
            printf("  is the CPU's group %" PRIu32 "\n", on_cpu);
    }
}

static void print_groups(const struct event_list *list)
{
    event_set always_on = event_set_without(groups_countable(list), EVENTS_WHERE(list, event, event->groups));
    if (list->group_count && !event_set_is_empty(&always_on))
        print_names("always on: ", list, always_on);
    print_written_groups(list);
    for (uint32_t group = 0; !list->written_group_count && group < list->group_count; group++) {
        printf("group %" PRIu32, group + 1);
        print_names(": ", list, EVENTS_WHERE(list, event, event->groups >> group & 1));
    }
}

static char *describe_size(uint64_t bytes)
{
    static const char *const suffixes[] = {"", "K", "M", "G", "T"};
    if (!bytes || bytes == QUANTITY_NO_LIMIT)
        return heap_format("none");
    size_t steps = 0;
    for (; steps + 1 < ARRAY_SIZE(suffixes) && bytes % 1024 == 0; steps++)
        bytes /= 1024;
    return heap_format("%" PRIu64 "%s", bytes, suffixes[steps]);
}

/* Returns the option's value for free(), or NULL if it has none. */
static char *describe(const struct plan *plan, const struct option_spec *option)
{
    const void *field = (const char *)plan + option->offset;
    uint64_t number = option_is_number(option) ? option_load_number(option, field) : 0;
    const struct range_list *list = field;
    char *text = NULL;
    switch (option->type) {
    case VALUE_SWITCH:
        return number ? heap_format("yes") : NULL;
    case VALUE_NUMBER:
        return number || (field == &plan->seed && plan->has_seed) ? heap_format("%" PRIu64, number) : NULL;
    case VALUE_DECIMAL:
    case VALUE_TIME: {
        uint64_t unit = option->unit ? option->unit : NS_PER_S;
        const char *suffix = unit == NS_PER_S ? " s" : unit == NS_PER_MS ? " ms" : "";
        return number ? heap_format("%.12g%s", (double)number / (double)unit, suffix) : NULL;
    }
    case VALUE_SIZE:
        return describe_size(number);
    case VALUE_CHOICE:
        return heap_format("%s", option_choice(option, number));
    case VALUE_RANKS:
    case VALUE_ITERATIONS:
        for (const struct number_range *range = list->ranges; range < list->ranges + list->count; range++)
            heap_append_format(&text, ",", range->first == range->last ? "%" PRIu64 : "%" PRIu64 "-%" PRIu64,
                               range->first, range->last);
        return text;
    default: {
        const char *given = option_copies_text(option) ? field : *(const char *const *)field;
        return given && given[0] ? heap_format("%s", given) : NULL;
    }
    }
}

static void print_option(const struct plan *plan, const struct option_spec *option)
{
    unsigned id = option->implies ? option->implies : option->part_of;
    if (option->is_unlisted || option->type == VALUE_EVENTS ||
        (id && !option_load_number(&plan_options[id], (const char *)plan + plan_options[id].offset)))
        return;
    AUTO_FREE char *text = describe(plan, option);
    if (text || option->if_unset) {
        printf("%s: ", option->name);
        print_line("", text ? text : option->if_unset);
    }
}

static void print_msprof(const struct plan *plan)
{
    print_devices("msprof-devices: ", plan->msprof_devices);
    print_line("msprof-metrics: ", msprof_metrics_name(plan->msprof_metrics));
    printf("msprof-mask: 0x%" PRIx64 "\n", plan->msprof_mask);
    print_line("msprof-output: ",
               plan->msprof_output[0] ? plan->msprof_output : MSPROF_DEFAULT_OUTPUT " in the run");
}

void dry_run_print(const struct plan *plan)
{
    for (const struct option_spec *option = plan_options; option->name; option++)
        print_option(plan, option);
    if (plan->msprof)
        print_msprof(plan);
    AUTO_FREE char *rate = heap_format("%" PRIu32 " Hz", plan->stacks);
    print_line("stacks: ", !plan->stacks                 ? "no"
                           : plan->stacks == STACKS_AUTO ? "at a rate that falls"
                                                         : rate);
    print_line("archive: ", plan->no_archive ? "no" : "yes");
    print_line("buffers: ", plan->buffer_directory[0] ? plan->buffer_directory : "a memory filesystem");
    print_groups(&plan->events);
    for (uint32_t i = 0; i < plan->events.count; i++)
        print_event(&plan->events.events[i]);
}
