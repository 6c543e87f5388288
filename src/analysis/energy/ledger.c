#include "analysis/energy/ledger.h"

/* A reading can reach its file this long after it was taken. */
#define READING_LAG_NS NS_PER_S
/* And a dispatch this long after its end. */
#define DISPATCH_LAG_NS (10 * NS_PER_S)

/* A step bounds the memory. A window leaves half as many cells again behind it, so that the last is not
 * short. */
#define STEP_BLOCKS 512
#define STEP_CELLS 128
#define WINDOW_CELLS 2048
#define WINDOW_OCCUPANCIES (1 << 19)

size_t ledger_edges_until(const struct ledger *ledger, uint64_t time_ns)
{
    return times_until(ledger->edges.items, ledger->edges.count, time_ns);
}

static void freeze_if_full(struct ledger *ledger, bool has_devices)
{
    uint64_t settled_ns = excess(ledger->occupied_until_ns, has_devices ? DISPATCH_LAG_NS : 0);
    size_t cells = ledger_edges_until(ledger, settled_ns);
    bool is_crowded = ledger->occupancies.count > WINDOW_OCCUPANCIES && cells > STEP_CELLS;
    if (is_crowded || cells > WINDOW_CELLS * 3 / 2)
        shares_freeze(ledger, ledger->edges.items[min_u64(cells * 2 / 3, WINDOW_CELLS)]);
}

static void occupy(struct ledger *ledger, const process_list *processes, uint64_t until_ns)
{
    bool has_devices = false;
    VECTOR_EACH(process, processes)
        has_devices |= process->devices.count != 0;
    for (size_t next;
         (next = ledger_edges_until(ledger, ledger->occupied_until_ns) + STEP_CELLS) < ledger->edges.count &&
         ledger->edges.items[next] < until_ns;) {
        occupancy_fold(ledger, processes, ledger->edges.items[next]);
        freeze_if_full(ledger, has_devices);
    }
    occupancy_fold(ledger, processes, max_u64(until_ns, ledger->occupied_until_ns));
    if (until_ns != UINT64_MAX)
        freeze_if_full(ledger, has_devices);
}

void ledger_advance(struct ledger *ledger, const process_list *processes, uint64_t attached_ns,
                    bool to_the_end)
{
    uint64_t horizon_ns = to_the_end ? UINT64_MAX : excess(attached_ns, READING_LAG_NS);
    tree_reindex(&ledger->tree);
    while (readings_fold(ledger, processes, STEP_BLOCKS))
        occupy(ledger, processes, min_u64(excess(ledger->last_reading_ns, READING_LAG_NS), horizon_ns));
    occupy(ledger, processes, horizon_ns);
    if (!to_the_end)
        return;
    shares_freeze(ledger, UINT64_MAX);
    /* A rank that comes late starts another sampler. */
    ledger->occupied_until_ns = ledger->last_reading_ns;
}

uint32_t ledger_needs_segment(const struct ledger *ledger, struct process *process,
                              const struct run_lane *lane)
{
    enum process_role role = process->identity.job.role;
    bool is_read = role == ROLE_SAMPLER || (role != ROLE_STACK_SAMPLER && ledger->edges.count);
    return is_read ? process_progress(process, lane)->in_ledger.segment : LANE_WITH_TAIL;
}
