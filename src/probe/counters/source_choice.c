#include "probe/counters/source_choice.h"

#include <stdatomic.h>

#define GETRUSAGE_NS 400
/* What perf adds to each of these, with the reads that follow. */
#define SWITCH_NS 2500
#define FAULT_NS 400
/* System calls that take under this part of the time are not worth saving. */
#define TOLERATED_PART 256

bool source_choice_tune(struct counters *counters, uint64_t boundaries, uint64_t elapsed_ns,
                        bool block_is_due)
{
    struct source_choice *choice = &counters->choice;
    if (!choice->is_open)
        return false;
    choice->saving_ns += (int64_t)(boundaries * GETRUSAGE_NS);
    if (choice->uses_perf && !block_is_due)
        return false;

    struct usage with_perf;
    const struct usage *now = choice->uses_perf ? &with_perf : &counters->usage;
    if (choice->uses_perf)
        usage_of_this_thread(&with_perf, USAGE_BIT(USAGE_FAULTS) | USAGE_BIT(USAGE_SWITCHES));
    choice->saving_ns -=
        (int64_t)(counters_advance(&choice->switches, now->counts[USAGE_SWITCHES]) * SWITCH_NS +
                  counters_advance(&choice->faults, now->counts[USAGE_FAULTS]) * FAULT_NS);
    if (UNLIKELY(atomic_load_explicit(&choice->peeks_ns, memory_order_relaxed)))
        choice->saving_ns += (int64_t)atomic_exchange(&choice->peeks_ns, 0);
    if (!choice->uses_perf)
        choice->saving_ns -= (int64_t)(elapsed_ns / TOLERATED_PART);

    /* Only what speaks for the other source is remembered. */
    int64_t gain_ns = choice->uses_perf ? -choice->saving_ns : choice->saving_ns;
    if (gain_ns < 0)
        choice->saving_ns = 0;
    return gain_ns > SOURCE_CHANGE_NS;
}
