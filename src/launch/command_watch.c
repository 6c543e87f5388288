#include "launch/command_watch.h"

#include <signal.h>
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

#define REAP_RETRY_NS NS_PER_MS

/* A helper such as a fork server ends soon after the command, and only then tells of all its switches. */
#define HELPER_PATIENCE_NS (100 * NS_PER_MS)
#define HELPER_PERIOD_NS (2 * NS_PER_MS)

static void rely_on_accounting(struct command_watch *watch)
{
    watch->relies_on_accounting = true;
    watch->uncounted = totals_uncounted(watch->totals, &watch->plan->events);
}

/* In a pid namespace that has no /proc of its own, the command's pid means another process there. */
static bool is_proc_ours(void)
{
    char self[16] = "";
    return readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid();
}

struct command_watch command_watch_start(struct limited_totals *limited, struct orphans *orphans)
{
    bool has_proc = is_proc_ours();
    limited->tree.unrelated = has_proc ? &orphans->unrelated : NULL;
    uint64_t now_ns = clock_monotonic_ns();
    struct command_watch watch = {limited->plan,
                                  limited->meta,
                                  limited->of_command,
                                  limited,
                                  orphans,
                                  .tree = {has_proc ? limited->tree.root : 0, .is_from_birth = true,
                                           .is_brief = true, limited->tree.unrelated},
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
    if (may_release && counter_cost_is_too_high(&watch->cost, &watch->tree, counted_ns, watch->plan)) {
        /* Closing ends the cloning of the threads' perf contexts. The kernel must then stop and start the
         * stack sampler's timer at each switch, which costs far more than these counters do. */
        totals_release_optional(watch->totals, events, !watch->plan->stacks || watch->cost.is_of_starts);
        limited_totals_go_on_without_counters(watch->limited);
        rely_on_accounting(watch);
    }
    VECTOR_EACH(process, &watch->tree.processes)
        unrecorded_look(&watch->unrecorded, process->pid, watch->meta);
}

/* The relay can tell that a signal is an orphan's only until that is reaped. */
static bool has_signal_to_relay(void)
{
    sigset_t pending;
    sigpending(&pending);
    for (int number = 1; number < NSIG; number++)
        if (number != SIGCHLD && sigismember(&pending, number) == 1)
            return true;
    return false;
}

static void reap(struct command_watch *watch, pid_t pid)
{
    struct usage usage;
    if (!orphans_reap(watch->orphans, pid, &usage))
        return;
    process_tree_note_reaped(&watch->tree, pid, &usage);
    /* The time limits end with the command. */
    if (watch->orphans->command)
        process_tree_note_reaped(&watch->limited->tree, pid, &usage);
}

static uint64_t look_if_due(struct command_watch *watch)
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

uint64_t command_watch_attend(struct command_watch *watch)
{
    pid_t pid = orphans_find_ended(watch->orphans);
    /* A signal that ergon was started with blocked may stay pending for good, so it delays only once. */
    watch->is_reaping_late = pid > 0 && !watch->is_reaping_late && has_signal_to_relay();
    for (; pid > 0 && !watch->is_reaping_late; pid = orphans_find_ended(watch->orphans))
        reap(watch, pid);
    return min_u64(look_if_due(watch), pid ? REAP_RETRY_NS : UINT64_MAX);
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

/* Returns whether any orphan had ended. */
static bool reap_all(struct command_watch *watch)
{
    pid_t pid;
    bool is_any = false;
    for (; (pid = orphans_find_ended(watch->orphans)) > 0; is_any = true)
        reap(watch, pid);
    return is_any;
}

/* What the orphans do meanwhile is no part of the command, so only the switches are taken from then. */
static void wait_for_switches(struct command_watch *watch, struct usage *usage)
{
    uint64_t deadline_ns = clock_monotonic_ns() + HELPER_PATIENCE_NS;
    uint64_t seen = usage->counts[USAGE_SWITCHES];
    while (process_tree_withholds_switches(&watch->tree) && clock_monotonic_ns() < deadline_ns) {
        clock_sleep(HELPER_PERIOD_NS);
        if (reap_all(watch))
            process_tree_look(&watch->tree);
    }
    usage->counts[USAGE_SWITCHES] =
        max_u64(seen, process_tree_whole_usage(&watch->tree).counts[USAGE_SWITCHES]);
}

/* Returns the figures that lack a part, as USAGE_BIT(). */
static unsigned add_orphans(struct command_watch *watch, struct usage *usage)
{
    const struct event_list *events = &watch->plan->events;
    process_tree_note_reaped(&watch->tree, watch->orphans->command, usage);
    watch->orphans->command = 0;
    watch->tree.is_brief = false;
    reap_all(watch);
    process_tree_look(&watch->tree);
    *usage = process_tree_whole_usage(&watch->tree);
    unsigned partial = watch->tree.discarding_program[0] ? USAGE_EVERYTHING & ~USAGE_BIT(USAGE_ELAPSED) : 0;
    for (const struct event *event = events->events; event < events->events + events->count; event++) {
        if (event->source == EVENT_UNAVAILABLE || !event_can_use_usage(event) ||
            event->usage != USAGE_SWITCHES)
            continue;
        wait_for_switches(watch, usage);
        if (process_tree_withholds_switches(&watch->tree)) {
            warn(watch, warning_new(WARN_SWITCHES_OF_SURVIVORS, event->name));
            partial |= USAGE_BIT(USAGE_SWITCHES);
        }
    }
    return partial;
}

void command_watch_record_totals(struct command_watch *watch, const struct usage *waited)
{
    struct usage whole = *waited;
    uint64_t elapsed_ns = clock_monotonic_ns() - watch->totals->opened_ns;
    unsigned partial = watch->relies_on_accounting ? add_orphans(watch, &whole) : 0;
    whole.counts[USAGE_ELAPSED] = elapsed_ns;
    totals_record(watch->totals, &watch->plan->events, waited, &whole, partial, watch->meta);
}

void command_watch_free(struct command_watch *watch)
{
    process_tree_free(&watch->tree);
    unrecorded_free(&watch->unrecorded);
}
