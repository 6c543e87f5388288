#include "probe/thread/stream.h"

#include <sys/prctl.h>

#include "base/warnings/codes.h"
#include "probe/counters/custom.h"
#include "probe/counters/disabled_check.h"
#include "probe/counters/fault_watch.h"
#include "probe/counters/short_stretch.h"
#include "probe/counters/usage_watch.h"
#include "probe/names.h"
#include "probe/thread/pause.h"
#include "probe/thread/phase_ledger.h"
#include "probe/thread/phases.h"
#include "probe/thread/rotation.h"
#include "probe/thread/span_filter.h"
#include "probe/thread/span_observer.h"
#include "probe/thread/time_limits.h"

#define BYTES_PER_BOUNDARY 3

/* Reading the counters takes less, unless the thread is preempted. */
#define UNINTERRUPTED_NS (20 * NS_PER_US)
/* With no perf event, only the time tells of a switch. It is judged by the thread's quickest reading, since a
 * tracer or a sandbox can make each system call slow. */
#define READ_TIME_SPREAD 3
#define SWITCH_AND_BACK_NS (2 * NS_PER_US)
#define REREADS_MAX 3

/* After it, another system call costs under 1%. */
#define LONG_STRETCH_NS (100 * NS_PER_US)

/* The buffer keeps the block that could not be written, and the rest of this call writes to nowhere. */
static void stop(struct thread *thread)
{
    thread->stopped = true;
    thread->hot.payload = thread->hot.limit = thread->discard;
    stream_move(&thread->hot, thread->discard);
    thread->hot.committed = &thread->discard_committed;
}

/* A block starts at the last boundary, so that no stretch lies in two. */
static void open_block(struct thread *thread, const struct clock_anchor *now)
{
    struct thread_hot *hot = &thread->hot;
    struct spans_prologue *prologue = &thread->prologue;
    prologue->rate = recorder_tick_rate(now);
    uint64_t since_ns = clock_ticks_to_ns(excess(now->tick, hot->last_tick), prologue->rate);
    prologue->start =
        (struct clock_anchor){hot->last_tick, now->monotonic_ns - since_ns, now->wall_ns - since_ns};
    prologue->slot_count = thread->counters.slot_count;
    prologue->slots = thread->counters.arrays.slots;
    prologue->counts = thread->counters.arrays.recorded;
    prologue->depth = thread_depth(thread) - thread->hidden;
    if (!thread->counters.remote)
        prctl(PR_GET_NAME, prologue->thread_name);

    uint8_t *out = lane_open_block(&thread->lane, prologue);
    if (!out) {
        stop(thread);
        return;
    }
    struct buffer *buffer = thread->lane.memory.buffer;
    hot->payload = buffer->payload;
    hot->limit = buffer->payload + thread->lane.memory.capacity - thread->lane.reserve;
    hot->committed = &buffer->committed;
    for (const struct frame *frame = hot->floor + 1; frame <= hot->floor + prologue->depth; frame++)
        out = frame->unit == ASSIST_UNIT
                  ? record_put_open_span(out, frame->path, OPEN_ASSIST)
                  : record_put_open_span(out, frame->unit, frame->filtered ? OPEN_FILTERED : OPEN_SPAN);
    stream_commit(hot, out);
    thread->block_deadline_tick = hot->last_tick + clock_ns_to_ticks(STREAM_BLOCK_AGE_NS, prologue->rate);
    thread->end_tick = time_limits_end_tick(now, prologue->rate, STREAM_BLOCK_AGE_NS);
    thread->short_ticks = short_stretch_ticks(prologue->rate);
    thread->long_ticks = clock_ns_to_ticks(LONG_STRETCH_NS, prologue->rate);
    thread->tuned_cursor = out;
    prologue->thread_block++;
}

void stream_open(struct thread *thread, uint64_t lead_ns)
{
    thread->prologue = (struct spans_prologue){.tid = (uint32_t)thread->counters.tid,
                                               .group = thread->counters.group,
                                               .phase = atomic_load(&recorder.phase)};

    struct clock_anchor now = clock_take_anchor(recorder.ticks_from_counter);
    thread->hot.last_tick = excess(now.tick, clock_ns_to_ticks(lead_ns, recorder_tick_rate(&now)));
    thread->tuned_tick = now.tick;
    open_block(thread, &now);
}

static bool close_block(struct thread *thread, struct clock_anchor *now)
{
    disabled_check(&thread->counters);
    *now = clock_take_anchor(recorder.ticks_from_counter);
    if (!thread->stopped && lane_close_block(&thread->lane, thread->hot.cursor, now))
        return true;
    stop(thread);
    return false;
}

void stream_close(struct thread *thread)
{
    struct clock_anchor now;
    close_block(thread, &now);
}

void stream_flush(struct thread *thread)
{
    struct clock_anchor now;
    thread->worked = true;
    /* A signal handler that forked or jumped away in the middle would spoil the segment. */
    sigset_t saved;
    recorder_block_signals(&saved);
    if (close_block(thread, &now))
        open_block(thread, &now);
    recorder_restore_signals(&saved);
}

uint8_t *stream_room(struct thread *thread)
{
    if (thread->hot.cursor > thread->hot.limit)
        stream_flush(thread);
    return thread->hot.cursor;
}

ALWAYS_INLINE void put_counts(struct thread *thread, uint32_t first)
{
    struct counters *counters = &thread->counters;
    struct slot_sets *mask = &counters->masks[first / MASK_BITS];
    uint64_t lost = counters->broken ? UINT64_MAX >> excess(MASK_BITS, counters->slot_count - first)
                                     : mask->missing | mask->lost;
    if (UNLIKELY(lost)) {
        stream_move(&thread->hot, record_put(record_choose_mask(thread->hot.cursor, first / MASK_BITS),
                                             RECORD_COUNTS_LOST, lost));
        mask->lost = 0;
    }
    if (!mask->pending)
        return;
    uint64_t *pending = counters->arrays.pending + first;
    stream_move(&thread->hot, record_put_counts(record_choose_mask(thread->hot.cursor, first / MASK_BITS),
                                                mask->pending, pending));
    for (; mask->pending; mask->pending &= mask->pending - 1) {
        int slot = __builtin_ctzll(mask->pending);
        counters->arrays.recorded[first + slot] += pending[slot];
        pending[slot] = 0;
    }
}

void stream_put_counts(struct thread *thread)
{
    struct counters *counters = &thread->counters;
    if (UNLIKELY(counters->has_fallen))
        stream_move(&thread->hot, record_put_misuse(thread->hot.cursor, MISUSE_COUNTER_FELL, 0, 1));
    counters->has_fallen = false;
    for (uint32_t first = 0; first < counters->slot_count; first += MASK_BITS)
        put_counts(thread, first);
}

/* Returns the ticks from the last boundary to `tick`, which becomes the last boundary. */
static uint64_t stream_advance(struct thread *thread, uint64_t tick)
{
    /* Two cores' counters can differ by a few ticks. */
    uint64_t ticks = excess(tick, thread->hot.last_tick);
    thread->hot.last_tick += ticks;
    return ticks;
}

void stream_put_stretch(struct thread *thread, enum record_type type, uint64_t tick)
{
    stream_commit(&thread->hot, record_put(thread->hot.cursor, type, stream_advance(thread, tick)));
}

void stream_follow_process(struct thread *thread, bool is_own_change)
{
    uint32_t phase = atomic_load(&recorder.phase);
    if (phase != thread->prologue.phase)
        stream_commit(&thread->hot, record_put(stream_room(thread),
                                               is_own_change ? RECORD_PHASE : RECORD_PHASE_NOTICED, phase));
    thread->prologue.phase = phase;
    /* A new block lists the new slots. */
    if (!thread->finishing && custom_adopt(&thread->counters))
        stream_flush(thread);
}

static NOINLINE void follow_generation(struct thread *thread, uint64_t tick)
{
    uint64_t generation = atomic_load(&recorder_generation);
    if (thread->paused || thread->pause_changes_seen != atomic_load(&recorder.pause_changes)) {
        pause_catch_up(thread, false);
        return;
    }
    thread->generation = generation;
    thread->costly = true;
    phase_ledger_put_stretch(thread, tick);
    stream_follow_process(thread, false);
}

uint64_t stream_measure(struct thread *thread)
{
    /* The time comes first: if the thread is preempted after it, that shows in the counters. */
    uint64_t tick = clock_tick(recorder.ticks_from_counter);
    uint64_t ticks = tick - thread->hot.last_tick;
    /* With no branch, so that every stretch gets the same share of ergon's instructions. */
    enum stretch_length length =
        STRETCH_SHORT + (ticks >= thread->short_ticks) + (ticks >= thread->long_ticks);
    thread->costly |= counters_read(&thread->counters, length);
    if (UNLIKELY(thread->finishing))
        counters_verify(&thread->counters);
    thread->measured = true;
    if (UNLIKELY(thread->paused ||
                 thread->generation != atomic_load_explicit(&recorder_generation, memory_order_acquire))) {
        follow_generation(thread, tick);
        return 0;
    }
    stream_put_counts(thread);
    return stream_advance(thread, tick);
}

void stream_put_begin(struct thread *thread, struct frame *frame, uint64_t ticks)
{
    uint8_t *out = thread->hot.cursor;
    bool assists = frame->unit == ASSIST_UNIT;
    if (UNLIKELY(recorder.plan.process_scope) && frame == thread->hot.floor + 1 &&
        atomic_load(&recorder.threads_in_spans) > 1)
        out = record_put_misuse(out, MISUSE_OVERLAP, frame->unit, 1);
    if (!thread->hot.plain_if_named) {
        frame->filtered =
            !assists && span_filter_is_on(&recorder.plan) && !span_filter_keeps(thread, frame->unit);
        if (frame->filtered)
            out = record_put(out, RECORD_FILTERED, frame->unit);
        else
            rotation_begin(thread, assists ? names_unit_of_path(frame->path) : frame->unit);
        rotation_check_dwell(thread);
    }
    /* A span then always starts just after a read(), whatever else this call has to do. */
    thread->counters.edges_stale |= thread->counters.hardware && !thread->counters.user_mode;
    stream_commit(&thread->hot, assists ? record_put_assist(out, ticks, frame->path)
                                        : record_put_begin(out, ticks, frame->unit));
}

void stream_put_end(struct thread *thread, uint64_t ticks)
{
    stream_commit(&thread->hot, record_put_end(thread->hot.cursor, ticks));
    rotation_check_dwell(thread);
}

void stream_begin_work(struct thread *thread)
{
    if (!thread->measured) {
        uint64_t ticks = stream_measure(thread);
        stream_commit(&thread->hot, record_put(thread->hot.cursor, RECORD_MARK, ticks));
    }
    if (!thread->worked)
        counters_verify(&thread->counters);
    thread->worked = true;
}

void stream_misuse(struct thread *thread, enum misuse misuse, uint32_t unit, uint64_t times)
{
    if (thread->hot.cursor > thread->hot.limit)
        stream_begin_work(thread);
    stream_commit(&thread->hot, record_put_misuse(stream_room(thread), misuse, unit, times));
}

static void replace_counters(void *context)
{
    struct thread *thread = context;
    if (!thread->jumped)
        recorder_warn(WARN_COUNTERS_CLOSED);
    if (recorder.whole_process.is_open)
        phases_update(clock_monotonic_ns());
    counters_close(&thread->counters);
    counters_open(&thread->counters, &recorder.plan, thread->device, thread->counters.group);
    thread->stopped |= thread->counters.broken;
    pause_restart_ledger(thread);
}

/* The slots may change, so a new block must list them. */
static void reopen_counters(struct thread *thread)
{
    if (recorder_in_vfork_child())
        return;
    sigset_t saved;
    recorder_block_signals(&saved);
    recorder_run_locked(replace_counters, thread);
    custom_adopt(&thread->counters);
    stream_flush(thread);
    recorder_restore_signals(&saved);
}

static bool block_is_due(const struct thread *thread)
{
    return thread->hot.cursor > thread->hot.limit || thread->hot.last_tick >= thread->block_deadline_tick;
}

static void tune(struct thread *thread)
{
    struct thread_hot *hot = &thread->hot;
    bool is_watched = counters_are_watched(&thread->counters);
    bool has_polled = !is_watched && !thread->worked;
    /* The fast path does not count boundaries, but each leaves a record. */
    uint64_t boundaries =
        is_watched ? (uint64_t)(hot->cursor - thread->tuned_cursor) / BYTES_PER_BOUNDARY : has_polled;
    if (has_polled && short_stretch_note_miss()) {
        thread->short_ticks = short_stretch_ticks(thread->prologue.rate);
        thread->worked = true;
    }
    uint64_t elapsed_ns = clock_ticks_to_ns(hot->last_tick - thread->tuned_tick, thread->prologue.rate);
    thread->worked |= fault_watch_tune(&thread->counters, boundaries, elapsed_ns);
    thread->worked |= usage_watch_tune(&thread->counters, boundaries, elapsed_ns);
    thread->tuned_tick = hot->last_tick;
}

/* Returns the tick at which ergon's own stretch ends. If that has no reading, CPU time follows the clock in
 * it, so a preemption would count as CPU time, and be taken from the next stretch's reading. */
static uint64_t read_own_stretch(struct thread *thread)
{
    struct counters *counters = &thread->counters;
    uint64_t since = thread->worked ? clock_tick(recorder.ticks_from_counter) : thread->hot.last_tick;
    bool is_blind = !counters->sees_switches && !counters->perf_group_count;
    bool has_only_read = is_blind && counters->edges_stale && !thread->worked;
    uint64_t tick = counters_reread(counters, thread->worked, recorder.ticks_from_counter);
    if (has_only_read && (!thread->quickest_read_ticks || tick - since < thread->quickest_read_ticks))
        thread->quickest_read_ticks = tick - since;
    uint64_t usual_ticks = is_blind ? READ_TIME_SPREAD * thread->quickest_read_ticks : 0;
    uint64_t most_ns = is_blind ? SWITCH_AND_BACK_NS : UNINTERRUPTED_NS;
    for (int i = 0; i < REREADS_MAX; i++) {
        if (clock_ticks_to_ns(excess(tick, since + usual_ticks), thread->prologue.rate) < most_ns ||
            !counters_suspect_switch(counters))
            break;
        since = tick;
        tick = counters_reread(counters, false, recorder.ticks_from_counter);
    }
    return tick;
}

static void record_own_stretch(struct thread *thread)
{
    struct thread_hot *hot = &thread->hot;
    if (UNLIKELY(thread->counters.broken) && !thread->stopped)
        reopen_counters(thread);
    if (!thread->stopped)
        tune(thread);
    if (block_is_due(thread))
        stream_flush(thread);
    /* What is pending stays so, and goes with the pause. */
    if (thread->paused)
        return;
    bool switches = rotation_is_due(thread);
    if (switches)
        rotation_switch(thread);
    uint64_t tick = read_own_stretch(thread);
    stream_put_counts(thread);
    uint64_t ticks = stream_advance(thread, tick);
    stream_commit(hot, record_put(hot->cursor, RECORD_OWN, ticks));
    if (switches)
        rotation_record(thread, ticks);
    thread->tuned_cursor = hot->cursor;
}

void stream_settle(struct thread *thread)
{
    struct thread_hot *hot = &thread->hot;
    struct counters *counters = &thread->counters;
    if (UNLIKELY(atomic_load_explicit(&thread->reentries, memory_order_relaxed)))
        stream_misuse(thread, MISUSE_REENTERED, 0, atomic_exchange(&thread->reentries, 0));
    if (block_is_due(thread))
        stream_begin_work(thread);
    if (thread->costly || thread->worked || (thread->measured && rotation_is_due(thread)))
        record_own_stretch(thread);
    thread->costly = thread->worked = thread->measured = false;

    /* Recording may have ended during this call, and the signature would then match a generation of 0. */
    bool fast = thread->generation && !counters->has_edges && !counters->broken &&
                recorder.ticks_from_counter && !thread->paused && !thread->stopped && !thread->too_deep &&
                !span_observer && !pause_follows;
    hot->unread_ticks = !counters_are_watched(counters)     ? thread->short_ticks
                        : counters->usage_watch.is_possible ? thread->long_ticks
                                                            : INT64_MAX;
    hot->watch = counters->watch;
    hot->signature = thread->generation + counters->seen_lock + counters->seen_head;
    hot->deadline_tick =
        min_u64(min_u64(thread->block_deadline_tick, thread->end_tick), thread->rotation.dwell_end_tick);
    hot->fast_limit = fast && hot->last_tick < hot->deadline_tick ? hot->limit : NULL;
}
