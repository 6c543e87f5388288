/* Estimates what the inherited software counters cost the command: they make each context switch dearer, and
 * each new thread or process gets a copy of them. It needs no privilege, and sees nothing of other programs.
 */
#ifndef ERGON_LAUNCH_COUNTER_COST_H
#define ERGON_LAUNCH_COUNTER_COST_H

#include "events/counters/process_tree.h"
#include "plan/plan.h"

/* At the last look. */
struct counter_cost {
    uint64_t looked_ns;
    uint64_t cost_ns;
    bool is_of_starts; /* rather than of switches, for the greater part */
};

/* After a look at the tree. `counted_ns` is the CPU time that the counters had seen just before. Never true
 * while they see much that the kernel's accounting lacks. */
bool counter_cost_is_too_high(struct counter_cost *cost, const struct process_tree *tree, uint64_t counted_ns,
                              const struct plan *plan);

#endif
