#include "launch/counter_cost.h"

#include "base/clock.h"

#define SWITCH_NS (1 * NS_PER_US)
#define FORK_NS (20 * NS_PER_US)

/* The cost is too high once it is this long, one part in so many of the command's CPU time, and lately one
 * part in so many of a core. So a short or a mostly idle command keeps its counters. */
#define LEAST_NS (2 * NS_PER_MS)
#define CPU_RATIO 50
#define CORE_RATIO 100

#define UNACCOUNTED_RATIO 10

bool counter_cost_is_too_high(struct counter_cost *cost, const struct process_tree *tree, uint64_t counted_ns,
                              const struct plan *plan)
{
    struct usage usage = process_tree_usage(tree);
    uint64_t cpu_ns = max_u64(usage.counts[USAGE_CPU_TIME], 1);
    /* /proc does not count forks. But as far as the CPU time is that of tasks which came and went unseen, a
     * switch of those that stay is a wait for one of them. */
    uint64_t unseen_ns = excess(cpu_ns, tree->of_threads.counts[USAGE_CPU_TIME]);
    /* Between time limits nothing but perf tells of the switches of short threads and processes. */
    unseen_ns = plan_has_time_limits(plan) ? 0 : unseen_ns;
    uint64_t each_ns = SWITCH_NS + (uint64_t)(FORK_NS * ((double)unseen_ns / (double)cpu_ns));
    struct counter_cost before = *cost;
    *cost = (struct counter_cost){clock_monotonic_ns(), usage.counts[USAGE_SWITCHES] * each_ns,
                                  each_ns > 2 * SWITCH_NS};
    return !tree->discarding_program[0] && cost->cost_ns >= max_u64(LEAST_NS, cpu_ns / CPU_RATIO) &&
           excess(cost->cost_ns, before.cost_ns) >= (cost->looked_ns - before.looked_ns) / CORE_RATIO &&
           excess(counted_ns, cpu_ns) <= counted_ns / UNACCOUNTED_RATIO;
}
