/* Turns stretches into the samples that rotated events are estimated from. */
#include "analysis/fold_state.h"
#include "analysis/sample.h"

/* Returns what a column has gained since the last boundary, and moves its boundary here. */
static uint64_t take_since_boundary(struct fold *fold, uint32_t column)
{
    uint64_t amount = fold->thread.running[column] - fold->thread.at_boundary[column];
    fold->thread.at_boundary[column] = fold->thread.running[column];
    return amount;
}

void sampling_add_stretch(struct fold *fold, uint32_t next_child)
{
    struct sites *sites = &fold->sums->tree.sites;
    struct open_span *span = span_at(fold, fold->thread.depth);
    struct sample *samples = sites_find(sites, (struct site){span->node, span->last_child, next_child});
    uint32_t interval = fold->process->schedule.interval;
    uint64_t busy_ns =
        fold->thread.running[fold->thread.cpu_column] - fold->thread.at_boundary[fold->thread.cpu_column];
    uint64_t notable_ns = fold->thread.cpu_column == COLUMN_TIME ? SAMPLE_PREEMPTION_NS : NS_PER_MS;
    uint64_t time_ns = take_since_boundary(fold, COLUMN_TIME);
    uint64_t enabled_ns = take_since_boundary(fold, fold->column_of_code[CODE_OF_ENABLED]);
    uint64_t missed_ns = take_since_boundary(fold, fold->column_of_code[CODE_OF_MISSED]);
    uint64_t off = fold->thread.off | fold->thread.lost;
    for (uint64_t columns = fold->thread.rotated; columns; columns &= columns - 1) {
        uint32_t column = (uint32_t)__builtin_ctzll(columns);
        struct sample *sample = &samples[sites_place(sites, column)];
        uint64_t count = take_since_boundary(fold, column);
        if (off >> column & 1) {
            sample_add_unmeasured(sample, time_ns);
            sample->longest_unmeasured_ns =
                max_u64(sample->longest_unmeasured_ns, busy_ns < notable_ns ? 0 : busy_ns);
            continue;
        }
        sample_add_measured(sample, count, time_ns, fold->thread.draw, interval);
        sample->longest_measured_ns = max_u64(sample->longest_measured_ns, busy_ns);
        sample->enabled_ns += enabled_ns;
        sample->missed_ns += missed_ns;
    }
    take_since_boundary(fold, fold->thread.cpu_column);
    span->ever_on |= fold->thread.rotated & ~off;
    span->ever_off |= fold->thread.rotated & off;
    fold->thread.lost = 0;
}

void sampling_enter_group(struct fold *fold, uint32_t group)
{
    fold->thread.off = 0;
    for (uint64_t columns = fold->thread.rotated; columns; columns &= columns - 1)
        if (!group || !(fold->groups_of_column[__builtin_ctzll(columns)] >> (group - 1) & 1))
            fold->thread.off |= columns & -columns;
}

void sampling_add_draw(struct fold *fold, uint32_t group)
{
    /* Only after a pause does a draw come in the middle of a stretch. */
    if (fold->thread.rotated && fold->thread.running[COLUMN_TIME] != fold->thread.at_boundary[COLUMN_TIME])
        sampling_add_stretch(fold, 0);
    fold->thread.draw = ++fold->sums->draws;
    sampling_enter_group(fold, group);
}
