/* Allows for the dispatches that should have counted an event that stays on, and could not. */
#include "analysis/load/merge.h"

static void add_guess(struct profile *profile, uint32_t node, uint32_t column, uint64_t guess)
{
    const struct node *nodes = profile->tree.nodes.items;
    profile_tallies(profile, node)[column].self += guess;
    for (uint32_t at = node; at; at = nodes[at].parent) {
        struct tally *tally = &profile_tallies(profile, at)[column];
        tally->guessed = true;
        tally->total += guess;
        tally->once += nodes[at].recursion_depth ? 0 : guess;
    }
}

static void guess_column(struct profile *profile, uint32_t column)
{
    const struct node *nodes = profile->tree.nodes.items;
    AUTO_FREE struct tally *of_unit = heap_zeroed(profile->units.strings.count, sizeof *of_unit);
    for (uint32_t number = 1; number < profile->tree.nodes.count; number++)
        if (nodes[number].kind == SPAN_DISPATCH)
            tally_merge(&of_unit[nodes[number].unit], &profile_tallies(profile, number)[column]);
    for (uint32_t number = 1; number < profile->tree.nodes.count; number++) {
        const struct node *node = &nodes[number];
        if (node->kind != SPAN_DISPATCH || profile_pass_of(profile, number)->rotates[column])
            continue;
        struct tally *own = &profile_tallies(profile, number)[column];
        const struct tally *known = own->measured ? own : &of_unit[node->unit];
        uint64_t uncounted = excess((uint64_t)(node->calls - node->filtered_calls), own->measured);
        /* With nothing to go by, the callers' totals are still marked as not exact. */
        if (uncounted && own->is_incomplete)
            add_guess(
                profile, number, column,
                (uint64_t)((double)known->total * (double)uncounted / (double)max_u64(known->measured, 1)));
    }
}

void estimate_uncounted_dispatches(struct profile *profile)
{
    AUTO_FREE bool *is_incomplete = heap_zeroed(profile->metrics.count, sizeof *is_incomplete);
    for (uint32_t number = 1; number < profile->tree.nodes.count; number++)
        for (uint32_t column = 0;
             profile->tree.nodes.items[number].kind == SPAN_DISPATCH && column < profile->metrics.count;
             column++)
            is_incomplete[column] |= profile_tallies(profile, number)[column].is_incomplete;
    for (uint32_t column = 0; column < profile->metrics.count; column++)
        if (is_incomplete[column] && !profile->metrics.items[column].on_some_devices)
            guess_column(profile, column);
}
