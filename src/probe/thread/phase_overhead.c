#include "probe/thread/phase_overhead.h"

#include <stdatomic.h>

#include "base/clock.h"

/* The steps before and after the lock have only a time. It is CPU time too, up to this much. */
#define UNINTERRUPTED_NS (20 * NS_PER_US)

static struct {
    struct usage sum;
    bool is_under_way;
    struct usage mark; /* the caller's usage, as far as it is in `sum` */
    uint64_t taken_ns;
    _Atomic uint64_t left_ns; /* the time of `mark`, until its thread leaves ergon; 0 once it is taken */
} overhead;

static void add_time(uint64_t from_ns, uint64_t until_ns)
{
    overhead.sum.counts[USAGE_ELAPSED] += excess(until_ns, from_ns);
    overhead.sum.counts[USAGE_CPU_TIME] += min_u64(excess(until_ns, from_ns), UNINTERRUPTED_NS);
}

/* Returns when the latest work ended. */
static uint64_t add_last_steps(void)
{
    uint64_t left_ns = atomic_exchange(&overhead.left_ns, 0);
    add_time(overhead.mark.counts[USAGE_ELAPSED], left_ns);
    return max_u64(left_ns, overhead.mark.counts[USAGE_ELAPSED]);
}

static void add_since_mark(void)
{
    struct usage before = overhead.mark;
    usage_of_this_thread(&overhead.mark, USAGE_EVERYTHING);
    usage_sum(&overhead.sum, usage_since(overhead.mark, &before));
}

void phase_overhead_begin(uint64_t entered_ns)
{
    /* The caller may have waited for the lock during another thread's change. */
    entered_ns = max_u64(entered_ns, max_u64(add_last_steps(), overhead.taken_ns));
    usage_of_this_thread(&overhead.mark, USAGE_EVERYTHING);
    add_time(entered_ns, overhead.mark.counts[USAGE_ELAPSED]);
    overhead.is_under_way = true;
}

struct usage phase_overhead_take(uint64_t *now_ns)
{
    if (overhead.is_under_way)
        add_since_mark();
    else
        add_last_steps();
    *now_ns = overhead.taken_ns =
        overhead.is_under_way ? overhead.mark.counts[USAGE_ELAPSED] : clock_monotonic_ns();
    struct usage taken = overhead.sum;
    overhead.sum = (struct usage){0};
    return taken;
}

uint64_t phase_overhead_end(void)
{
    add_since_mark();
    overhead.is_under_way = false;
    overhead.left_ns = overhead.mark.counts[USAGE_ELAPSED];
    return overhead.mark.counts[USAGE_ELAPSED];
}

void phase_overhead_forget_parent(void)
{
    overhead.sum = (struct usage){0};
    overhead.left_ns = 0;
}

void phase_overhead_leave(uint64_t end_ns)
{
    atomic_compare_exchange_strong(&overhead.left_ns, &end_ns, clock_monotonic_ns());
}
