/* ergon_begin() and ergon_end(). */
#define ERGON_NO_MACROS
#include <ergon/ergon.h>

#include "probe/api/copies.h"
#include "probe/api/fast_path.h"
#include "probe/api/fork.h"
#include "probe/api/process_exit.h"
#include "probe/names.h"
#include "probe/thread/span_observer.h"

/* Whether the thread is paused and has recorded that already, so that there is nothing to measure. */
static bool is_resting(const struct thread *thread)
{
    return thread->paused &&
           thread->generation == atomic_load_explicit(&recorder_generation, memory_order_relaxed);
}

/* Returns the unit to push: `unit`, or at the greatest depth one that stands for all that is deeper. */
static uint32_t raise_ceiling(struct thread *thread, uint32_t unit)
{
    stream_begin_work(thread);
    if (thread_grow_frames(thread))
        return unit;

    stream_misuse(thread, MISUSE_TOO_DEEP, unit, 1);
    thread->too_deep = 1;
    sigset_t saved;
    recorder_lock(&saved);
    unit = names_add_unit("[too deep]");
    names_record_unit(unit);
    recorder_unlock(&saved);
    return unit;
}

void spans_begin(struct thread *thread, struct frame frame)
{
    struct thread_hot *hot = &thread->hot;
    if (UNLIKELY(thread->too_deep)) {
        thread->too_deep++;
        return;
    }
    if (UNLIKELY(!names_are_all_recorded()) &&
        (frame.unit == ASSIST_UNIT ? paths_prepare_path(thread, frame.path)
                                   : paths_prepare_unit(thread, frame.unit)))
        stream_settle(thread);
    if (UNLIKELY(hot->top == hot->ceiling)) {
        uint32_t unit = raise_ceiling(thread, frame.unit);
        frame = unit == frame.unit ? frame : (struct frame){.unit = unit};
        stream_settle(thread);
    }
    uint64_t ticks = is_resting(thread) ? 0 : stream_measure(thread);
    *++hot->top = frame;
    if (UNLIKELY(recorder.plan.process_scope) && thread_depth(thread) == 1)
        atomic_fetch_add(&recorder.threads_in_spans, 1);
    if (thread->paused)
        thread->hidden++;
    else
        stream_put_begin(thread, hot->top, ticks);
    NOTIFY_OBSERVER(span_begins, thread, frame.unit, span_key_of_frame(thread, thread_depth(thread)));
}

static void end_innermost(struct thread *thread)
{
    struct thread_hot *hot = &thread->hot;
    uint64_t ticks = 0;
    if (thread->measured)
        stream_room(thread);
    else if (!thread->hidden || !is_resting(thread))
        ticks = stream_measure(thread);
    hot->top--;
    if (UNLIKELY(recorder.plan.process_scope) && hot->top == hot->floor)
        atomic_fetch_sub(&recorder.threads_in_spans, 1);
    if (thread->hidden)
        thread->hidden--;
    else
        stream_put_end(thread, ticks);
    NOTIFY_OBSERVER(span_ends, thread, span_key_of_frame(thread, thread_depth(thread) + 1));
}

static void end_span(struct thread *thread, uint32_t unit)
{
    struct thread_hot *hot = &thread->hot;
    if (UNLIKELY(thread->too_deep)) {
        if (--thread->too_deep == 0)
            end_innermost(thread);
        return;
    }
    const struct frame *match = hot->top;
    while (match > hot->floor && match->unit != unit)
        match--;
    if (match == hot->floor) {
        if (fork_end_inherited_span())
            return;
        paths_prepare_unit(thread, unit);
        stream_misuse(thread, MISUSE_STRAY_END, unit, 1);
        return;
    }
    /* A longjmp or an exception has left these behind. */
    while (hot->top > match) {
        uint32_t skipped = hot->top->unit;
        end_innermost(thread);
        stream_misuse(thread, MISUSE_END_SKIPPED, skipped, 1);
    }
    end_innermost(thread);
}

static NOINLINE void begin_general(ergon_id unit)
{
    FORWARD_TO_LEADER(begin, unit);
    if (recorder_is_off())
        return;
    int saved_errno = errno;
    struct thread *thread = thread_enter(true);
    if (thread) {
        if (unit)
            spans_begin(thread, (struct frame){.unit = unit});
        else
            stream_misuse(thread, MISUSE_ZERO_ID, 0, 1);
        thread_leave(thread);
    }
    restore_errno(saved_errno);
}

NOINLINE void spans_end_in_general(uint32_t unit)
{
    FORWARD_TO_LEADER(end, unit);
    if (recorder_is_off()) {
        process_exit_hold();
        return;
    }
    /* A forked child that only unwinds its parent's spans has nothing to record. */
    if (!unit || (thread_current == &thread_unstarted && fork_end_inherited_span()))
        return;
    int saved_errno = errno;
    struct thread *thread = thread_enter(true);
    if (thread) {
        end_span(thread, unit);
        thread_leave(thread);
    } else {
        process_exit_hold();
    }
    restore_errno(saved_errno);
}

/* Whether the span can begin with no word from the schedule or the filters. */
ALWAYS_INLINE bool takes_free_turn(struct thread_hot *hot, uint32_t unit)
{
    if (LIKELY(hot->plain) || (hot->plain_if_named && names_unit_is_recorded(unit)))
        return true;
    if (unit < hot->turn_count && hot->turns[unit].free_calls) {
        hot->turns[unit].free_calls--;
        return true;
    }
    set_busy(hot, false);
    return false;
}

void ergon_begin(ergon_id unit)
{
    struct thread_hot *hot = thread_current;
    uint64_t tick;
    if (LIKELY(unit && hot->top < hot->ceiling && fast_enter(hot, &tick) && takes_free_turn(hot, unit))) {
        uint8_t *end = record_put_begin(hot->cursor, tick - hot->last_tick, unit);
        hot->last_tick = tick;
        *++hot->top = (struct frame){.unit = unit};
        stream_commit(hot, end);
        set_busy(hot, false);
        return;
    }
    begin_general(unit);
}

void ergon_end(ergon_id unit)
{
    fast_end(thread_current, unit);
}
