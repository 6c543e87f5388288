#include "analysis/timeline/stack_slices.h"

#define FAR_PERIODS 8

static void end_innermost(struct stack_slices *slices, uint64_t end_ns)
{
    struct drawn_thread *thread = slices->thread;
    struct timeline *timeline = thread->timeline;
    const struct timeline_sink *sink = timeline->sink;
    const struct slice *slice = &slices->open.items[--slices->open.count];
    if (slices->begun <= slices->open.count &&
        end_ns - slice->start_ns < max_u64(timeline->options->min_duration_ns, 1))
        return;
    if (!thread->first_track)
        thread->first_track = tracks_add_sampled(timeline, thread->owner, thread->tid, thread->name);
    const struct track *track = timeline_track(timeline, thread->first_track + slices->track);
    while (slices->begun <= slices->open.count)
        sink->begin(sink->context, track, &slices->open.items[slices->begun++]);
    struct slice_end end;
    end.end_ns = end_ns;
    end.argument_count = 0;
    sink->end(sink->context, track, slice, &end);
    timeline->slices++;
    slices->begun--;
}

static void end_down_to(struct stack_slices *slices, size_t depth, uint64_t end_ns)
{
    slices->floor_ns = max_u64(slices->floor_ns, end_ns);
    while (slices->open.count > depth)
        end_innermost(slices, slices->floor_ns);
}

void stack_slices_cut(struct stack_slices *slices, struct interval gap)
{
    end_down_to(slices, 0, min_u64(slices->last_ns + slices->last_weight_ns / 2, gap.start));
    slices->floor_ns = max_u64(slices->floor_ns, gap.end);
}

/* A sample is in the middle of the time that it stands for. Periods have jitter, and time on and off the CPU
 * is sampled by two clocks, so neighbours share the time between them unless they are far apart. */
void stack_slices_add(struct stack_slices *slices, struct interval times, uint64_t weight_ns,
                      const uint32_t *names, size_t depth)
{
    uint64_t gap_ns = excess(times.start, slices->last_ns);
    uint64_t both_ns = slices->last_weight_ns + weight_ns;
    uint64_t start_ns = excess(times.start, weight_ns / 2);
    if (slices->open.count && gap_ns < FAR_PERIODS * both_ns / 2)
        start_ns =
            slices->last_ns + (uint64_t)((double)gap_ns * (double)slices->last_weight_ns / (double)both_ns);
    else
        stack_slices_cut(slices, (struct interval){start_ns, start_ns});
    size_t shared = 0;
    while (shared < slices->open.count && shared < depth &&
           slices->open.items[shared].name == names[depth - 1 - shared])
        shared++;
    if (depth)
        end_down_to(slices, shared, start_ns);
    for (size_t left = depth - shared; left--;)
        *VECTOR_PUSH(&slices->open) =
            (struct slice){slices->floor_ns, .name = names[left], .category = CATEGORY_SAMPLE};
    slices->last_ns = max_u64(slices->last_ns, times.end);
    slices->last_weight_ns = weight_ns;
}
