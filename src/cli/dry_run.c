#include "cli/dry_run.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/heap.h"
#include "format/layout.h"

static void print_line(const char *label, const char *text)
{
    char *safe = heap_escape(text, TEXT_TERMINAL);
    printf("%s%s\n", label, safe);
    free(safe);
}

static void print_event(const struct event *event)
{
    print_line("event: ", event->name);
    if (event->source == EVENT_FROM_USAGE)
        puts(event->usage == USAGE_CPU_TIME ? "  from the thread's CPU clock" : "  from getrusage");
    for (uint32_t i = 0; event->source == EVENT_FROM_PERF && i < event->encoding_count; i++) {
        const struct event_encoding *encoding = &event->encodings[i];
        printf("  from perf: type=%" PRIu32 " config=0x%" PRIx64, encoding->type, encoding->config);
        if (encoding->config1 || encoding->config2)
            printf(" config1=0x%" PRIx64 " config2=0x%" PRIx64, encoding->config1, encoding->config2);
        printf(" modes=%s%s%s\n", event->exclude_user ? "" : "u", event->exclude_kernel ? "" : "k",
               event->exclude_hypervisor ? "" : "h");
    }
    if (event->note[0])
        print_line(event->source == EVENT_UNAVAILABLE ? "  unavailable: " : "  note: ", event->note);
}

void dry_run_print(const struct plan *plan, const char *output, const char *hooks)
{
    print_line("output: ", output ? output : "a new directory in " LAYOUT_DEFAULT_PARENT);
    print_line("buffers: ", plan->buffer_directory[0] ? plan->buffer_directory : "a memory filesystem");
    print_line("clock: ", plan_clock_names[plan->clock]);
    print_line("counter-read: ", counter_read_names[plan->counter_read]);
    print_line("hooks: ", hooks);
    for (uint32_t i = 0; i < plan->events.count; i++)
        print_event(&plan->events.events[i]);
}
