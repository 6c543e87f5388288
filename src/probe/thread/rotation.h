/* Rotates a thread's counter groups, as plan/schedule.h says. A group is chosen at a span boundary. The
 * counters are switched just after it, in time that no span is charged for. */
#ifndef ERGON_PROBE_THREAD_ROTATION_H
#define ERGON_PROBE_THREAD_ROTATION_H

#include "probe/thread/thread.h"

/* Before the thread's counters are opened. Returns the first group, from 1, or 0 if nothing rotates. */
uint32_t rotation_start(struct thread *thread);

/* A span that passed the filters has begun. */
void rotation_begin(struct thread *thread, uint32_t unit);

/* At every span boundary. */
static inline void rotation_check_dwell(struct thread *thread)
{
    if (UNLIKELY(thread->hot.last_tick >= thread->rotation.dwell_end_tick) &&
        thread->rotation.schedule.draws == thread->rotation.draws_recorded)
        schedule_end_dwell(&thread->rotation.schedule);
}

static inline bool rotation_is_due(const struct thread *thread)
{
    const struct rotation *rotation = &thread->rotation;
    return rotation->schedule.groups && !thread->paused &&
           (rotation->schedule.draws != rotation->draws_recorded ||
            rotation->schedule.group + 1 != thread->counters.group);
}

/* Switches the counters. They must be read again, and then rotation_record() called. */
void rotation_switch(struct thread *thread);

/* Records the switch, which took `own_ticks`, and starts the next dwell. */
void rotation_record(struct thread *thread, uint64_t own_ticks);

#endif
