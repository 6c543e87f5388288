#include "probe/thread/rotation.h"

#include <unistd.h>

#include "probe/arena.h"
#include "probe/names.h"
#include "probe/thread/span_filter.h"
#include "probe/thread/stream.h"

#define FIRST_TURN_COUNT 128
#define FIRST_GUESS_OF_SWITCH_NS (5 * NS_PER_US)

/* A group drops out on a device that has none of its events. */
static uint32_t groups_on(const struct event_list *events, uint32_t device)
{
    uint32_t named = 0;
    uint32_t present = 0;
    for (const struct event *event = events->events; event < events->events + events->count; event++) {
        named |= event->source != EVENT_UNAVAILABLE ? event->groups : 0;
        present |= event_is_counted_on(event, device) ? event->groups : 0;
    }
    return (uint32_t)((1ULL << events->group_count) - 1) & ~(named & ~present);
}

uint32_t rotation_start(struct thread *thread)
{
    const struct plan *plan = &recorder.plan;
    struct rotation *rotation = &thread->rotation;
    *rotation = (struct rotation){.dwell_end_tick = UINT64_MAX, .switch_ns = FIRST_GUESS_OF_SWITCH_NS};
    uint32_t groups = groups_on(&plan->events, thread->device);
    if (!groups)
        return 0;
    /* With a given seed a program repeats its draws. Its forked children, which are alike, must not share
     * them. */
    uint64_t seed = plan_seed(plan) + ((uint64_t)thread->device << 32) +
                    (recorder.forks || !plan->has_seed ? (uint64_t)getpid() : 0);
    schedule_init(&rotation->schedule, plan->rotate, plan->interval, groups, seed);
    /* A later thread of the lane carries on with the units' turns, so that short threads add up. */
    thread->hot.turns = thread->turns;
    thread->hot.turn_count = span_filter_is_on(plan) ? 0 : thread->turn_count;
    return rotation->schedule.group + 1;
}

static bool grow_turns(struct thread *thread, uint32_t unit)
{
    thread->worked = true;
    uint32_t count = (uint32_t)max_u64(FIRST_TURN_COUNT, 2 * (uint64_t)unit);
    struct unit_turn *turns = names_unit_at(unit) ? arena_allocate(count * sizeof *turns) : NULL;
    if (!turns)
        return false;
    if (thread->turns)
        memcpy(turns, thread->turns, thread->turn_count * sizeof *turns);
    /* A signal handler that jumped away would leave the table and its size apart. */
    sigset_t saved;
    recorder_block_signals(&saved);
    thread->hot.turns = thread->turns = turns;
    thread->turn_count = count;
    thread->hot.turn_count = span_filter_is_on(&recorder.plan) ? 0 : count;
    recorder_restore_signals(&saved);
    return true;
}

void rotation_begin(struct thread *thread, uint32_t unit)
{
    if (!thread->rotation.schedule.groups)
        return;
    bool has_turn = unit < thread->turn_count || grow_turns(thread, unit);
    schedule_begin(&thread->rotation.schedule, has_turn ? &thread->turns[unit] : &(struct unit_turn){0});
}

void rotation_switch(struct thread *thread)
{
    uint32_t group = thread->rotation.schedule.group + 1;
    if (!thread->counters.reopens_at_switch) {
        counters_switch(&thread->counters, &recorder.plan, group);
        return;
    }
    /* A pausing thread reads these counters, and must find the same ones when it resumes. */
    sigset_t saved;
    recorder_lock(&saved);
    if (thread->generation == atomic_load(&recorder_generation))
        counters_switch(&thread->counters, &recorder.plan, group);
    recorder_unlock(&saved);
}

void rotation_record(struct thread *thread, uint64_t own_ticks)
{
    struct rotation *rotation = &thread->rotation;
    stream_commit(&thread->hot, record_put(thread->hot.cursor, RECORD_GROUP, thread->counters.group));
    thread->prologue.group = thread->counters.group;
    rotation->draws_recorded = rotation->schedule.draws;
    if (rotation->schedule.interval)
        return;
    /* A moving average, in which a stretch that was preempted or wrote a block counts for little. */
    uint64_t own_ns = clock_ticks_to_ns(own_ticks, thread->prologue.rate);
    rotation->switch_ns =
        (7 * rotation->switch_ns + min_u64(own_ns, 4 * rotation->switch_ns + NS_PER_US)) / 8;
    uint64_t dwell_ns = schedule_dwell_ns(&rotation->schedule, rotation->switch_ns);
    rotation->dwell_end_tick = thread->hot.last_tick + clock_ns_to_ticks(dwell_ns, thread->prologue.rate);
}
