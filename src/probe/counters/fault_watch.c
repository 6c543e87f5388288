#include "probe/counters/fault_watch.h"

#define SILENT_PERIOD (1ULL << 62)

/* Costs are in units of what the ring adds to one fault. */
#define READ_COST 2
/* Polling that takes under about 0.1% of the time is never worth the risk of a burst of faults. */
#define NS_PER_TOLERATED_COST (400 * NS_PER_US)
/* A change of method costs about 20, so it waits for a clear advantage. */
#define THRESHOLD 128
/* How long a burst of faults is remembered. */
#define MOST_ADVANTAGE 4096

void fault_watch_prepare(struct perf_event_attr *attributes)
{
    attributes->sample_period = SILENT_PERIOD;
    /* Nobody waits on the ring, so ask for as few wake-ups as the kernel allows. */
    attributes->watermark = 1;
    attributes->wakeup_watermark = INT32_MAX;
}

/* A running event takes its next fault for two overflows of the old period. Just after a burst, the kernel
 * would throttle it for that, and it would count nothing until the next tick. */
static bool set_period(const struct counter_set *set, uint64_t period)
{
    counter_set_control(set, PERF_EVENT_IOC_DISABLE, NULL);
    bool is_set = counter_set_control(set, PERF_EVENT_IOC_PERIOD, &period);
    counter_set_control(set, PERF_EVENT_IOC_ENABLE, NULL);
    return is_set;
}

bool fault_watch_tune(struct counters *counters, uint64_t boundaries, uint64_t elapsed_ns)
{
    if (!counters->has_ring)
        return false;
    uint64_t faults = counters->new_faults;
    counters->new_faults = 0;
    uint64_t watching_cost = faults + (faults ? READ_COST : 0) + elapsed_ns / NS_PER_TOLERATED_COST;
    int64_t advantage = counters->poll_advantage + (int64_t)watching_cost - (int64_t)(boundaries * READ_COST);
    counters->poll_advantage = advantage > MOST_ADVANTAGE ? MOST_ADVANTAGE
                               : advantage < -THRESHOLD   ? -THRESHOLD
                                                          : advantage;
    if (counters->polling ? advantage > -THRESHOLD : advantage < THRESHOLD)
        return false;

    counters->is_switching = true;
    bool is_set = set_period(&counters->faults->set, counters->polling ? 1 : SILENT_PERIOD);
    counters->is_switching = false;
    if (is_set)
        counters->polling = !counters->polling;
    else
        counters->has_ring = false;
    return true;
}
