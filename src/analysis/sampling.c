/* Turns stretches into the samples that rotated events are estimated from. */
#include "analysis/fold_state.h"
#include "analysis/sample.h"

uint64_t sampling_columns(const struct fold *fold)
{
    return fold->thread.rotated | 1ULL << COLUMN_TIME | 1ULL << fold->thread.cpu_column |
           1ULL << fold->enabled_column | 1ULL << fold->missed_column;
}

void sampling_add(struct fold *fold, uint32_t site, const struct stretches *stretches, uint64_t off)
{
    const struct sites *sites = &fold->sums->tree.sites;
    uint64_t time_ns = stretches->amounts[COLUMN_TIME];
    uint64_t busy_ns = stretches->longest_busy_ns;
    uint64_t notable_ns = fold->thread.cpu_column == COLUMN_TIME ? SAMPLE_PREEMPTION_NS : NS_PER_MS;
    struct sample *samples = sites_samples(sites, site);
    for (uint64_t columns = fold->thread.rotated; columns; columns &= columns - 1) {
        uint32_t column = (uint32_t)__builtin_ctzll(columns);
        struct sample *sample = &samples[sites_place(sites, column)];
        if (off >> column & 1) {
            sample_add_unmeasured(sample, stretches->count, time_ns);
            sample->longest_unmeasured_ns =
                max_u64(sample->longest_unmeasured_ns, busy_ns < notable_ns ? 0 : busy_ns);
            continue;
        }
        sample_add_measured(sample, stretches->count, stretches->amounts[column], time_ns, fold->thread.draw,
                            fold->process->schedule.interval);
        sample->longest_measured_ns = max_u64(sample->longest_measured_ns, busy_ns);
        sample->enabled_ns += stretches->amounts[fold->enabled_column];
        sample->missed_ns += stretches->amounts[fold->missed_column];
    }
}

void sampling_add_stretch(struct fold *fold, uint32_t next_child)
{
    struct open_thread *thread = &fold->thread;
    struct stretches stretch;
    for (uint64_t columns = sampling_columns(fold); columns; columns &= columns - 1) {
        int column = __builtin_ctzll(columns);
        stretch.amounts[column] = thread->running[column] - thread->at_boundary[column];
        thread->at_boundary[column] = thread->running[column];
    }
    stretch.count = 1;
    stretch.longest_busy_ns = stretch.amounts[thread->cpu_column];
    struct open_span *span = span_at(fold, thread->depth);
    struct site site = {span->node, span->last_child, next_child};
    uint64_t off = thread->off | thread->lost;
    sampling_add(fold, sites_number(&fold->sums->tree.sites, site), &stretch, off);
    span->ever_on |= thread->rotated & ~off;
    span->ever_off |= thread->rotated & off;
    thread->lost = 0;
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
    batches_flush(fold);
    /* Only after a pause does a draw come in the middle of a stretch. */
    if (fold->thread.rotated && fold->thread.running[COLUMN_TIME] != fold->thread.at_boundary[COLUMN_TIME])
        sampling_add_stretch(fold, 0);
    fold->thread.draw = ++fold->sums->draws;
    sampling_enter_group(fold, group);
}
