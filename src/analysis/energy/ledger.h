/* Keeps a host's ledger: its telemetry (readings.c), what ran when (occupancy.c), and each window's shares of
 * the energy (shares.c). See docs/energy.md. */
#ifndef ERGON_ANALYSIS_ENERGY_LEDGER_H
#define ERGON_ANALYSIS_ENERGY_LEDGER_H

#include "analysis/fold/process.h"

/* As a root's `uuid`: its device's kernels run on the host's cores. */
#define UUID_OF_CPU "cpu"

/* Takes in what a host's processes had recorded by `attached_ns`, but for the last moments. With `to_the_end`
 * it takes those too, and fits all that is left. It covers only the processes' windows, if they have any. */
void ledger_advance(struct ledger *ledger, const process_list *processes, uint64_t attached_ns,
                    bool to_the_end);

/* The first segment of a lane that the ledger still needs. */
uint32_t ledger_needs_segment(const struct ledger *ledger, struct process *process,
                              const struct run_lane *lane);

/* Takes away the metric of each domain whose readings cannot be right, puts its parts into the total in its
 * place, and adds a warning. More readings could change the verdict, so the summary must not be stored
 * afterwards. */
void plausibility_check(struct summary *summary);

bool ledger_has_merged_threads(const struct ledger *ledger);

/* The parts. */

/* Finds the node of a root in `index`, which starts empty for a ledger with no roots; or adds it to both. */
uint32_t ledger_root_node(struct ledger *ledger, struct map *index, struct ledger_root root);

/* Call it between blocks. Returns whether it has renumbered the nodes, roots and occupancies. */
bool ledger_merge_ended_threads(struct ledger *ledger, const process_list *processes);

/* Returns whether there is more to read. */
bool readings_fold(struct ledger *ledger, const process_list *processes, uint64_t most_blocks);

void occupancy_fold(struct ledger *ledger, const process_list *processes, uint64_t until_ns);

/* Shares out the intervals that have ended by then, and drops the cells that no other needs. */
void shares_freeze(struct ledger *ledger, uint64_t until_ns);

/* How many of the edges are at or before a time. */
size_t ledger_edges_until(const struct ledger *ledger, uint64_t time_ns);

#endif
