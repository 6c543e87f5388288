#include "launch/command_watch.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"

/* The period doubles at first, and then stays at a part of the command's age. */
#define FIRST_PERIOD_NS (3 * NS_PER_MS)
#define EARLY_PERIOD_NS (10 * NS_PER_MS)
#define AGE_RATIO 4
#define LAST_PERIOD_NS (2 * NS_PER_S)

/* After its first milliseconds, looking takes at most one part in this many of a core. */
#define COST_RATIO 200
#define FIRST_LOOKS_NS (3 * NS_PER_MS)

/* Without counters, only /proc tells of the descendants that nobody waits for. */
static void rely_on_accounting(struct command_watch *watch)
{
    AUTO_FREE char *plan_entry = heap_format(PLAN_VARIABLE "=%s", getenv(PLAN_VARIABLE));
    process_tree_adopt_orphans(&watch->tree, plan_entry);
    process_tree_adopt_orphans(&watch->limited->tree, plan_entry);
    watch->relies_on_accounting = true;
    watch->uncounted = totals_uncounted(watch->totals, &watch->plan->events);
}

/* In a pid namespace that has no /proc of its own, the command's pid means another process there. */
static bool is_proc_ours(void)
{
    char self[16] = "";
    return readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid();
}

struct command_watch command_watch_start(struct limited_totals *limited)
{
    uint64_t now_ns = clock_monotonic_ns();
    struct command_watch watch = {
        limited->plan,
        limited->meta,
        limited->of_command,
        limited,
        .tree = {is_proc_ours() ? limited->tree.root : 0, .is_from_birth = true, .is_brief = true},
        .cost.looked_ns = now_ns,
        .period_ns = FIRST_PERIOD_NS,
        .next_ns = now_ns + FIRST_PERIOD_NS};
    const struct event_list *events = &watch.plan->events;
    event_set of_accounting =
        EVENTS_WHERE(events, event, event->source != EVENT_UNAVAILABLE && event_can_use_usage(event));
    event_set from_perf = EVENTS_WHERE(events, event, event->source == EVENT_FROM_PERF);
    event_set counted = event_set_without(from_perf, totals_uncounted(watch.totals, events));
    if (watch.plan->place.role != ROLE_EXCLUDED && !event_set_is_empty(&of_accounting) &&
        !event_set_overlaps(of_accounting, counted))
        rely_on_accounting(&watch);
    return watch;
}

static void look(struct command_watch *watch)
{
    const struct event_list *events = &watch->plan->events;
    bool may_release = totals_are_optional(watch->totals, events);
    uint64_t counted_ns = may_release ? totals_counted_cpu_ns(watch->totals, events) : 0;
    process_tree_look(&watch->tree);
    /* Between time limits nothing but perf tells of the switches of short threads and processes. */
    if (may_release && counter_cost_is_too_high(&watch->cost, &watch->tree, counted_ns,
                                                !plan_has_time_limits(watch->plan))) {
        totals_release_optional(watch->totals, events);
        limited_totals_go_on_without_counters(watch->limited);
        rely_on_accounting(watch);
    }
    VECTOR_EACH(process, &watch->tree.processes)
        unrecorded_look(&watch->unrecorded, process->pid, watch->meta);
}

uint64_t command_watch_attend(struct command_watch *watch)
{
    uint64_t now_ns = clock_monotonic_ns();
    if (watch->plan->place.role == ROLE_EXCLUDED)
        return UINT64_MAX;
    if (now_ns < watch->next_ns)
        return watch->next_ns - now_ns;
    uint64_t start_cpu_ns = clock_thread_cpu_ns();
    look(watch);
    uint64_t cost_ns = clock_thread_cpu_ns() - start_cpu_ns;
    watch->spent_ns += cost_ns;
    uint64_t by_age_ns = EARLY_PERIOD_NS + excess(now_ns, watch->plan->start_ns) / AGE_RATIO;
    watch->period_ns = min_u64(min_u64(2 * watch->period_ns, by_age_ns), LAST_PERIOD_NS);
    uint64_t by_cost_ns = min_u64(cost_ns, excess(watch->spent_ns, FIRST_LOOKS_NS)) * COST_RATIO;
    watch->next_ns = now_ns + max_u64(watch->period_ns, by_cost_ns);
    return excess(watch->next_ns, clock_monotonic_ns());
}

static void warn(const struct command_watch *watch, char *text)
{
    meta_write(watch->meta, &(struct meta_entry){.kind = BLOCK_WARNING, .text = text});
    free(text);
}

void command_watch_finish(struct command_watch *watch, bool is_cut)
{
    const struct event_list *events = &watch->plan->events;
    if (!watch->relies_on_accounting)
        return;
    process_tree_look(&watch->tree);
    if (watch->tree.discarding_program[0])
        warn(watch, warning_new(WARN_CHILDREN_UNACCOUNTED, watch->tree.discarding_program));
    struct usage usage;
    bool is_one_thread = !is_cut && process_tree_is_one_thread(&watch->tree, &usage);
    for (uint32_t i = 0; i < events->count; i++) {
        const struct event *event = &events->events[i];
        struct meta_entry entry = {.kind = BLOCK_TOTAL, .total.event = i};
        if (!event_set_has(&watch->uncounted, i) || event_can_use_usage(event))
            continue;
        if (is_one_thread && usage_figure(&usage, event, &entry.total.count))
            meta_write(watch->meta, &entry);
        else
            warn(watch, warning_new(WARN_TOTAL_TOO_DEAR, event->name));
    }
}

struct usage command_watch_take_usage(struct command_watch *watch, const struct usage *waited)
{
    struct usage usage =
        watch->relies_on_accounting ? process_tree_usage_at_end(&watch->tree, waited) : *waited;
    process_tree_free(&watch->tree);
    unrecorded_free(&watch->unrecorded);
    return usage;
}
