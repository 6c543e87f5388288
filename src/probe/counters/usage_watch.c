#include "probe/counters/usage_watch.h"

#include <errno.h>

#include "base/warnings/codes.h"
#include "probe/counters/disabled_check.h"
#include "probe/counters/fault_watch.h"
#include "probe/counters/setup.h"
#include "probe/recorder.h"

#define GETRUSAGE_NS 400
/* What the watch adds to each of these, with the reading that follows. A switch costs most beside the stack
 * sampler, whose timer the kernel must then stop and start. */
#define SWITCH_NS 4000
#define FAULT_NS 500
/* System calls that take under this part of the time are not worth saving. */
#define TOLERATED_PART 256

/* The watch starts once it would have saved this much, and its trial lasts as long again. Each miss doubles
 * that. */
#define LEAST_SAVING_NS (200 * NS_PER_US)
#define DOUBLINGS_MAX 12

#define LOCK_STEPS_PER_SWITCH 2
#define RING_BYTES_PER_FAULT sizeof(struct perf_event_header)
#define FAULTS_WORTH_A_WARNING 64

#define USAGE_OF_FAULTS                                                                                      \
    (USAGE_BIT(USAGE_FAULTS) | USAGE_BIT(USAGE_MINOR_FAULTS) | USAGE_BIT(USAGE_MAJOR_FAULTS))

uint64_t usage_watch_check(struct counters *counters, const struct usage *now, bool is_of_one_stretch)
{
    struct usage_watch *watch = &counters->usage_watch;
    struct usage gain = usage_since(*now, &counters->usage);
    uint64_t shown_faults = (*counters->watch.head - watch->head) / RING_BYTES_PER_FAULT;
    uint64_t faults =
        counters->usage_wanted & USAGE_OF_FAULTS ? excess(gain.counts[USAGE_FAULTS], shown_faults) : 0;
    bool is_disabled =
        gain.counts[USAGE_SWITCHES] > (*counters->watch.lock - watch->lock) / LOCK_STEPS_PER_SWITCH;
    if (LIKELY(!faults && !is_disabled) || recorder_in_vfork_child())
        return 0;
    watch->has_missed = true;
    if (is_of_one_stretch)
        return 0;
    if (is_disabled)
        disabled_note(counters);
    watch->unplaced_faults += faults;
    return faults;
}

static void start(void *context)
{
    struct counters *counters = context;
    const struct event_list *events = &recorder.plan.events;
    struct event modes = {.exclude_kernel = true, .exclude_hypervisor = true};
    for (const struct event *event = events->events; event < events->events + events->count; event++)
        modes.exclude_kernel &= event->class != EVENT_FAULT || event->exclude_kernel;
    bool has_faults = counters->usage_wanted & USAGE_OF_FAULTS;
    struct perf_event_attr attributes =
        perf_attributes(&modes, &(struct event_encoding){.type = PERF_TYPE_SOFTWARE,
                                                         .config = has_faults ? PERF_COUNT_SW_PAGE_FAULTS
                                                                              : PERF_COUNT_SW_DUMMY});
    if (has_faults) {
        fault_watch_prepare(&attributes);
        attributes.sample_period = 1;
    }
    counters->usage_watch.is_possible = counters_watch_alone(counters, attributes, has_faults ? 2 : 1);
}

static void drop(void *context)
{
    static uint64_t unplaced_faults;
    struct counters *counters = context;
    struct usage_watch *watch = &counters->usage_watch;
    counters_stop_watching(counters);
    bool has_warned = unplaced_faults >= FAULTS_WORTH_A_WARNING;
    unplaced_faults += watch->unplaced_faults;
    if (!has_warned && unplaced_faults >= FAULTS_WORTH_A_WARNING)
        recorder_warn(WARN_FAULTS_UNPLACED, program_invocation_short_name);
    watch->doublings += watch->has_missed && watch->doublings < DOUBLINGS_MAX;
    watch->has_missed = false;
    watch->saving_ns = watch->unplaced_faults = 0;
}

bool usage_watch_tune(struct counters *counters, uint64_t boundaries, uint64_t elapsed_ns)
{
    struct usage_watch *watch = &counters->usage_watch;
    if (!watch->is_possible)
        return false;
    bool is_on = counters->watch_page != NULL;
    uint64_t cost_ns =
        counters_advance(&watch->switches, counters->usage.counts[USAGE_SWITCHES]) * SWITCH_NS +
        counters_advance(&watch->faults, counters->usage.counts[USAGE_FAULTS]) * FAULT_NS +
        (is_on ? 0 : elapsed_ns / TOLERATED_PART);
    uint64_t least_ns = LEAST_SAVING_NS << watch->doublings;
    watch->saving_ns = min_u64(excess(watch->saving_ns + boundaries * GETRUSAGE_NS, cost_ns), 2 * least_ns);
    if (is_on && watch->saving_ns && !watch->has_missed) {
        counters->sees_switches |= watch->saving_ns == 2 * least_ns;
        return false;
    }
    if ((!is_on && watch->saving_ns < least_ns) || recorder_in_vfork_child())
        return false;
    recorder_run_locked(is_on ? drop : start, counters);
    return true;
}
