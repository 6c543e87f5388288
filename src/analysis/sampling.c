/* Turns stretches into the samples that rotated events are estimated from. */
#include "analysis/fold_state.h"

/* Returns what a column has gained since the last boundary, and moves its boundary here. */
static uint64_t take_since_boundary(struct fold *fold, uint32_t column)
{
    uint64_t amount = fold->running[column] - fold->at_boundary[column];
    fold->at_boundary[column] = fold->running[column];
    return amount;
}

void sampling_add_stretch(struct fold *fold, uint32_t next_child)
{
    struct sites *sites = &fold->profile->sites;
    struct open_span *span = span_at(fold, fold->depth);
    struct sample *samples = sites_find(sites, (struct site){span->node, span->last_child, next_child});
    uint32_t interval = fold->profile->passes.items[fold->process->pass].schedule.interval;
    uint64_t busy_ns = fold->running[fold->cpu_column] - fold->at_boundary[fold->cpu_column];
    uint64_t notable_ns = fold->cpu_column == COLUMN_TIME ? SAMPLE_PREEMPTION_NS : NS_PER_MS;
    uint64_t time_ns = take_since_boundary(fold, COLUMN_TIME);
    uint64_t enabled_ns = take_since_boundary(fold, profile_enabled_column(fold->profile));
    uint64_t missed_ns = take_since_boundary(fold, profile_missed_column(fold->profile));
    uint64_t off = fold->off | fold->lost;
    for (uint64_t columns = fold->rotated; columns; columns &= columns - 1) {
        uint32_t column = (uint32_t)__builtin_ctzll(columns);
        struct sample *sample = &samples[sites_place(sites, column)];
        uint64_t count = take_since_boundary(fold, column);
        if (off >> column & 1) {
            sample_add_unmeasured(sample, time_ns);
            sample->longest_unmeasured_ns =
                max_u64(sample->longest_unmeasured_ns, busy_ns < notable_ns ? 0 : busy_ns);
            continue;
        }
        sample_add_measured(sample, count, time_ns, fold->draw, interval);
        sample->longest_measured_ns = max_u64(sample->longest_measured_ns, busy_ns);
        sample->enabled_ns += enabled_ns;
        sample->missed_ns += missed_ns;
    }
    take_since_boundary(fold, fold->cpu_column);
    span->ever_on |= fold->rotated & ~off;
    span->ever_off |= fold->rotated & off;
    fold->lost = 0;
}

void sampling_enter_group(struct fold *fold, uint32_t group)
{
    fold->off = 0;
    for (uint64_t columns = fold->rotated; columns; columns &= columns - 1)
        if (!group || !(fold->process->groups_of_column[__builtin_ctzll(columns)] >> (group - 1) & 1))
            fold->off |= columns & -columns;
}

void sampling_add_draw(struct fold *fold, uint32_t group)
{
    /* Only after a pause does a draw come in the middle of a stretch. */
    if (fold->rotated && fold->running[COLUMN_TIME] != fold->at_boundary[COLUMN_TIME])
        sampling_add_stretch(fold, 0);
    fold->draw = ++fold->profile->sites.draws;
    sampling_enter_group(fold, group);
}
