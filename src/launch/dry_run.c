#include "launch/dry_run.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/containers/heap.h"
#include "base/warnings/warning.h"
#include "events/counters/rusage.h"
#include "events/groups/groups.h"
#include "format/record/layout.h"
#include "plan/quantity.h"

static void print_line(const char *label, const char *text)
{
    char *safe = heap_escape(text, TEXT_TERMINAL);
    printf("%s%s\n", label, safe);
    free(safe);
}

static void print_devices(const char *label, uint64_t devices)
{
    const char *separator = label;
    for (unsigned device = 0; device < EVENT_DEVICES_MAX; device++) {
        if (devices >> device & 1) {
            printf("%s%u", separator, device);
            separator = ", ";
        }
    }
    putchar('\n');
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
    if (event->held)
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

static void print_names(const struct event_list *list, event_set events)
{
    const char *separator = " ";
    EVENT_SET_EACH(i, &events) {
        char *safe = heap_escape(list->events[i].name, TEXT_TERMINAL);
        printf("%s%s", separator, safe);
        free(safe);
        separator = ", ";
    }
    puts(event_set_count(events) ? "" : " time");
}

static void print_written_groups(const struct event_list *list)
{
    uint32_t on_cpu = 0;
    for (uint32_t group = 0; group < list->written_group_count; group++) {
        event_set members = groups_written_members(list, group);
        printf("group %" PRIu32 ":", group + 1);
        print_names(list, members);
        if (!event_set_count(event_set_common(members, groups_countable(list))))
            puts("  drops out on the CPU, which can count none of it");
        else if (!list->group_count)
            puts("  stays on, as the CPU's only group");
        else if (on_cpu++ != group)
            printf("  is the CPU's group %" PRIu32 "\n", on_cpu);
    }
}

static void print_packed_groups(const struct event_list *list)
{
    for (uint32_t group = 0; group < list->group_count; group++) {
        event_set members = NO_EVENTS;
        for (uint32_t i = 0; i < list->count; i++)
            if (list->events[i].groups >> group & 1)
                event_set_add(&members, i);
        printf("group %" PRIu32 ":", group + 1);
        print_names(list, members);
    }
}

static void print_groups(const struct event_list *list)
{
    event_set always_on = groups_countable(list);
    for (uint32_t i = 0; i < list->count; i++)
        if (list->events[i].groups)
            event_set_remove(&always_on, i);
    if (list->group_count && event_set_count(always_on)) {
        printf("always on:");
        print_names(list, always_on);
    }
    if (list->written_group_count)
        print_written_groups(list);
    else
        print_packed_groups(list);
}

static void print_schedule(const struct plan *plan)
{
    print_line("rotate: ", rotate_names[plan->rotate]);
    if (plan->interval)
        printf("interval: %" PRIu32 "\n", plan->interval);
    else
        puts("interval: a random dwell");
    if (plan->has_seed)
        printf("seed: %" PRIu64 "\n", plan->seed);
    if (plan->include[0])
        print_line("include: ", plan->include);
    if (plan->exclude[0])
        print_line("exclude: ", plan->exclude);
    for (uint32_t i = 0; i < plan->iterations.count; i++) {
        const struct iteration_range *range = &plan->iterations.ranges[i];
        printf("%s%" PRIu64, i ? "," : "iterations: ", range->first);
        if (range->last != range->first)
            printf("-%" PRIu64, range->last);
    }
    if (plan->iterations.count)
        putchar('\n');
}

static void print_size(const char *label, uint64_t bytes)
{
    static const char *const suffixes[] = {"", "K", "M", "G", "T"};
    size_t steps = 0;
    for (; steps + 1 < ARRAY_SIZE(suffixes) && bytes % 1024 == 0; steps++)
        bytes /= 1024;
    printf("%s%" PRIu64 "%s\n", label, bytes, suffixes[steps]);
}

static void print_ranks(const struct rank_list *ranks)
{
    printf("ranks: %s", ranks->count ? "" : "all");
    for (uint32_t i = 0; i < ranks->count; i++) {
        printf("%s%" PRIu32, i ? "," : "", ranks->ranges[i].first);
        if (ranks->ranges[i].last != ranks->ranges[i].first)
            printf("-%" PRIu32, ranks->ranges[i].last);
    }
    putchar('\n');
}

static void print_node(const struct plan *plan, const struct node_settings *node)
{
    print_line("sample: ", node->sample_period_ns ? "yes" : "no");
    if (node->sample_period_ns)
        printf("sample-period: %.12g ms\n", (double)node->sample_period_ns / NS_PER_MS);
    print_line("archive: ", node->archives ? "yes" : "no");
    if (node->max_bytes == QUANTITY_NO_LIMIT)
        puts("max-size: none");
    else
        print_size("max-size: ", node->max_bytes);
    if (node->on_segment)
        print_line("on-segment: ", node->on_segment);
    print_size("segment-size: ", plan->segment_bytes);
    printf("segment-age: %.12g s\n", (double)plan->segment_age_ns / NS_PER_S);
}

static void print_msprof(const struct msprof_plan *msprof)
{
    if (!msprof->on)
        return;
    puts("msprof: yes");
    print_line("msprof-spans: ", msprof->spans[0] ? msprof->spans : "one run, from the first span on");
    if (msprof->devices)
        print_devices("msprof-devices: ", msprof->devices);
    else
        puts("msprof-devices: current");
    print_line("msprof-metrics: ", msprof_metrics_name(msprof->metrics));
    printf("msprof-mask: 0x%" PRIx64 "\n", msprof->mask);
    print_line("msprof-output: ", msprof->output[0] ? msprof->output : MSPROF_DEFAULT_OUTPUT " in the run");
}

void dry_run_print(const struct plan *plan, const struct node_settings *node, const char *output,
                   const char *hooks)
{
    print_line("output: ", output ? output : "a new directory in " LAYOUT_DEFAULT_PARENT);
    print_line("buffers: ", plan->buffer_directory[0] ? plan->buffer_directory : "a memory filesystem");
    print_line("clock: ", plan_clock_names[plan->clock]);
    print_line("counter-read: ", counter_read_names[plan->counter_read]);
    print_line("hooks: ", hooks);
    print_ranks(&plan->ranks);
    print_node(plan, node);
    print_msprof(&plan->msprof);
    print_line("scope: ", scope_names[plan->process_scope]);
    if (plan->start_paused)
        puts("start-paused: yes");
    if (plan->exclude_kernel)
        puts("exclude-kernel: yes");
    print_schedule(plan);
    print_groups(&plan->events);
    for (uint32_t i = 0; i < plan->events.count; i++)
        print_event(&plan->events.events[i]);
}
