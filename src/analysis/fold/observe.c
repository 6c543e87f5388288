/* Turns stretches into the samples that rotated events are estimated from. */
#include "analysis/fold/fold_state.h"
#include "analysis/fold/observations.h"

void observe_add(struct fold *fold, uint32_t site, uint64_t count, uint64_t longest_busy_ns)
{
    const struct sites *sites = &fold->sums->tree.sites;
    const struct thread_column *columns = fold->thread.columns;
    uint64_t time_ns = columns[COLUMN_TIME].sampled;
    uint64_t notable_ns = fold->thread.cpu_column == COLUMN_TIME ? PREEMPTION_NS : NS_PER_MS;
    struct observations *samples = sites_observations(sites, site);
    THREAD_EACH_COLUMN(column, fold) {
        if (!column->rotated)
            continue;
        struct observations *sample = &samples[sites_place(sites, (uint32_t)(column - columns))];
        if (column->off || column->lost) {
            observations_add_unmeasured(sample, count, time_ns);
            sample->longest_unmeasured_ns =
                max_u64(sample->longest_unmeasured_ns, longest_busy_ns < notable_ns ? 0 : longest_busy_ns);
            continue;
        }
        observations_add_measured(sample, count, column->sampled, time_ns, fold->thread.draw,
                                  fold->process->schedule.interval);
        sample->longest_measured_ns = max_u64(sample->longest_measured_ns, longest_busy_ns);
        sample->enabled_ns += fold->enabled_column ? columns[fold->enabled_column].sampled : 0;
        sample->missed_ns += fold->missed_column ? columns[fold->missed_column].sampled : 0;
    }
}

void observe_add_stretch(struct fold *fold, uint32_t next_child)
{
    struct open_thread *thread = &fold->thread;
    THREAD_EACH_COLUMN(column, fold) {
        column->sampled = column->running - column->at_boundary;
        column->at_boundary = column->running;
    }
    struct open_span *span = span_at(fold, thread->depth);
    struct site site = {span->node, span->last_child, next_child};
    observe_add(fold, sites_number(&fold->sums->tree.sites, site), 1,
                thread->columns[thread->cpu_column].sampled);
    observe_mark_span(fold, span);
}

void observe_mark_span(struct fold *fold, struct open_span *span)
{
    struct span_sums *sums = span->sums;
    THREAD_EACH_COLUMN(column, fold) {
        if (column->rotated)
            *(column->off || column->lost ? &sums->ever_off : &sums->ever_on) = true;
        column->lost = false;
        sums++;
    }
}

void observe_hand_up(const struct fold *fold, struct open_span *around, const struct open_span *span)
{
    for (size_t column = 0, width = fold->thread.width; column < width; column++) {
        around->sums[column].ever_on |= span->sums[column].ever_on;
        around->sums[column].ever_off |= span->sums[column].ever_off;
    }
}

void observe_enter_group(struct fold *fold, uint32_t group)
{
    THREAD_EACH_COLUMN(column, fold)
        column->off = column->rotated && !(group && column->groups >> (group - 1) & 1);
}

void observe_add_draw(struct fold *fold, uint32_t group)
{
    batches_flush(fold);
    /* Only after a pause does a draw come in the middle of a stretch. */
    const struct thread_column *time = &fold->thread.columns[COLUMN_TIME];
    if (fold->thread.rotates && time->running != time->at_boundary)
        observe_add_stretch(fold, 0);
    fold->thread.draw = ++fold->sums->draws;
    observe_enter_group(fold, group);
}
