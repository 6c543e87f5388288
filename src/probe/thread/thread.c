#include "probe/thread/thread.h"

#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/warnings/codes.h"
#include "events/counters/seccomp.h"
#include "probe/arena.h"
#include "probe/names.h"
#include "probe/process_directory.h"
#include "probe/thread/lifetime.h"
#include "probe/thread/pause.h"
#include "probe/thread/phases.h"
#include "probe/thread/rotation.h"
#include "probe/thread/span_filter.h"
#include "probe/thread/span_observer.h"
#include "probe/thread/stream.h"

/* Other keys' destructors may still end spans, so ours lets two rounds of them go first. */
#define EXIT_DEFERRALS 2

#define FEWEST_LANES_SWEPT 8

#define FIRST_FRAME_CAPACITY 126
#define FRAME_GROWTH 8

struct thread_hot thread_unstarted = {.busy = STACK_MARK_FOR_GOOD};
struct thread_hot thread_ignored = {.busy = STACK_MARK_FOR_GOOD};
_Thread_local struct thread_hot *thread_current = &thread_unstarted;
struct thread *_Atomic *_Atomic thread_rows[LANES_LISTED / LANES_PER_ROW];
const struct span_observer *_Atomic span_observer;

static struct thread *idle_lanes; /* under the lock; the one that was freed last is first */
static pthread_key_t exit_key;
static bool has_exit_key;

static bool has_died(const struct thread *thread)
{
    return syscall(SYS_tgkill, recorder.pid, thread->counters.tid, 0) != 0 && errno == ESRCH;
}

/* A thread whose first call comes after its keys' destructors, as from free(), never gives its lane back. */
static void sweep_lanes(void)
{
    for (struct thread *thread = recorder.threads; thread; thread = thread->next) {
        if (atomic_load(&thread->live) && has_died(thread) && !atomic_load(&thread->hot.busy))
            thread_finish(thread);
    }
}

static void list_lane(struct thread *thread)
{
    uint32_t row = thread->lane.number / LANES_PER_ROW;
    if (row >= ARRAY_SIZE(thread_rows))
        return;
    if (!thread_rows[row])
        thread_rows[row] = arena_allocate(LANES_PER_ROW * sizeof *thread_rows[row]);
    if (thread_rows[row])
        thread_rows[row][thread->lane.number % LANES_PER_ROW] = thread;
}

static struct frame *allocate_frames(uint32_t capacity)
{
    return arena_allocate((capacity + 2) * sizeof(struct frame));
}

bool thread_grow_frames(struct thread *thread)
{
    struct thread_hot *hot = &thread->hot;
    uint32_t depth = thread_depth(thread);
    uint32_t capacity = (uint32_t)min_u64((uint64_t)FRAME_GROWTH * depth, DEPTH_MAX - 1);
    sigset_t saved;
    recorder_lock(&saved);
    struct frame *frames = capacity > depth ? allocate_frames(capacity) : NULL;
    if (frames) {
        memcpy(frames, hot->floor, (depth + 1) * sizeof *frames);
        /* This top fits both arrays, for thread_find_frame(). The old one stays as it is. */
        __atomic_store_n(&hot->top, (struct frame *)-sizeof *frames, __ATOMIC_SEQ_CST);
        thread->frames = hot->floor = frames;
        __atomic_store_n(&hot->top, frames + depth, __ATOMIC_SEQ_CST);
        thread->frame_capacity = capacity;
        hot->ceiling = frames + capacity;
    }
    recorder_unlock(&saved);
    return frames != NULL;
}

static size_t lay_out(struct thread *thread, char *memory)
{
    struct arena_layout layout = {memory, 0};
    counters_lay_out(&thread->counters, &recorder.plan, &layout);
    size_t slots = thread->counters.arrays.capacity;
    thread->lane.reserve = MASKS_FOR(slots) * LANE_RESERVE;
    ARENA_LAY_OUT(&layout, thread->ledger.start_counts, slots);
    ARENA_LAY_OUT(&layout, thread->ledger.paused_counts, slots);
    ARENA_LAY_OUT(&layout, thread->discard, thread->lane.reserve + MASKS_FOR(slots) * 2 * RECORD_SIZE_MAX);
    return layout.size;
}

static struct thread *allocate_thread(void)
{
    struct thread *thread = arena_allocate(sizeof *thread);
    char *arrays = thread ? arena_allocate(lay_out(thread, NULL)) : NULL;
    if (!arrays)
        return NULL;
    lay_out(thread, arrays);
    return thread;
}

static struct thread *add_lane(void)
{
    struct thread *thread = allocate_thread();
    struct frame *frames = thread ? allocate_frames(FIRST_FRAME_CAPACITY) : NULL;
    if (!frames || !lane_create(&thread->lane, recorder.lane_count++)) {
        recorder_allow_unclean_exit(false);
        recorder_warn(WARN_THREAD_NOT_RECORDED);
        return NULL;
    }
    thread->frames = frames;
    thread->frame_capacity = FIRST_FRAME_CAPACITY;
    process_directory_reserve(&thread->lane.segment.held);
    /* A parent's tokens must not fit a child's spans. */
    thread->tokens_made = recorder.forks << 24;
    list_lane(thread);
    thread->next = recorder.threads;
    recorder.threads = thread;
    return thread;
}

static struct thread *take_lane(void)
{
    uint32_t count = recorder.lane_count;
    if (!idle_lanes && count >= FEWEST_LANES_SWEPT && !(count & (count - 1)))
        sweep_lanes();
    struct thread *thread = idle_lanes;
    if (!thread)
        return add_lane();
    idle_lanes = thread->next_idle;
    return thread;
}

static void open_counters(struct thread *thread)
{
    static int last_error;
    recorder_claim_counters();
    if (phases_need_counters())
        phases_open_counters();
    int error = counters_open(&thread->counters, &recorder.plan, thread->device, rotation_start(thread));
    if (!error || error == last_error)
        return;
    last_error = error;
    recorder_warn(
        WARN_THREAD_COUNTERS_FAILED, file_error_text(error),
        error == -EMFILE ? "; raise 'ulimit -n', of which ergon uses a quarter"
        : seccomp_may_kill_perf()
            ? "; it has a seccomp filter of its own, which may kill a caller of perf_event_open; if the "
              "filter allows that call, start ergon under it too"
            : "");
}

static void begin_records(struct thread *thread, struct usage before)
{
    memset(thread, 0, offsetof(struct thread, prologue));
    atomic_store(&thread->hot.busy, STACK_MARK_FOR_GOOD);
    thread->hot.floor = thread->hot.top = thread->frames;
    thread->hot.ceiling = thread->hot.floor + thread->frame_capacity;
    thread->device = recorder.thread_count++;
    open_counters(thread);
    thread->hot.plain_if_named = !thread->counters.group && !span_filter_is_on(&recorder.plan);
    thread->hot.plain = thread->hot.plain_if_named && names_are_all_recorded();
    /* Not the current one: the first boundary must look for phases and custom counters. */
    thread->generation = atomic_load(&recorder_generation) - 1;
    thread->pause_changes_seen = atomic_load(&recorder.pause_changes);
    thread->paused = pause_is_on();
    lifetime_open_stream(thread, before);
    pause_restart_ledger(thread);
    atomic_store(&thread->live, true);
}

static void start_records(void *unused)
{
    (void)unused;
    if (thread_current != &thread_unstarted || recorder_in_vfork_child())
        return;
    thread_current = &thread_ignored;
    struct usage before;
    usage_of_this_thread(&before, USAGE_BIT(USAGE_FAULTS));
    struct thread *thread = atomic_load(&recorder_generation) && recorder_start() ? take_lane() : NULL;
    if (!thread)
        return;
    begin_records(thread, before);
    thread_current = &thread->hot;
    thread->measured = thread->worked = true;
}

/* No signal handler gets to see a thread that has half started. */
struct thread *thread_start(uintptr_t mark)
{
    sigset_t saved;
    recorder_block_signals(&saved);
    recorder_lock(NULL);
    stack_run_aside(start_records, NULL);
    recorder_unlock(NULL);
    struct thread *thread = thread_of_caller();
    if (thread) {
        atomic_store(&thread->hot.busy, mark);
        if (has_exit_key)
            pthread_setspecific(exit_key, thread);
        stack_warm();
        stream_settle(thread);
    }
    recorder_restore_signals(&saved);
    return thread;
}

static void end_records(struct thread *thread, bool is_dead)
{
    /* A signal handler that exits or jumps away can leave a record, or a whole block, half made. */
    stream_rewind(&thread->hot);
    /* What the program's callbacks read may be gone by now. */
    thread->counters.custom_count = 0;
    thread->finishing = true;
    if (thread->stopped || thread->hot.cursor == thread->hot.payload)
        return;
    uint32_t reentries = atomic_exchange(&thread->reentries, 0);
    /* Nobody knows when it died. */
    uint64_t ticks = is_dead ? 0 : stream_measure(thread);
    uint8_t *out = thread->hot.cursor;
    if (reentries)
        out = record_put_misuse(out, MISUSE_REENTERED, 0, reentries);
    stream_commit(&thread->hot, record_put(out, RECORD_THREAD_END, ticks));
    stream_close(thread);
}

void thread_finish(struct thread *thread)
{
    bool is_own = thread == thread_of_caller();
    bool is_dead = !is_own && has_died(thread);
    thread->counters.remote = !is_own;
    if (is_own)
        thread_current = &thread_ignored;
    end_records(thread, is_dead);
    if (recorder.plan.process_scope && thread_depth(thread))
        atomic_fetch_sub(&recorder.threads_in_spans, 1);
    /* Its owner may still be on the way out of the fast path, which reads the mapped pages. */
    if (!is_own && !is_dead)
        return;
    recorder_lock(NULL);
    counters_close(&thread->counters);
    thread->hot.top = thread->hot.floor;
    atomic_store(&thread->live, false);
    if (!thread->stopped) {
        thread->next_idle = idle_lanes;
        idle_lanes = thread;
    }
    recorder_unlock(NULL);
}

/* The key's value is no guide: glibc hands one that was set too late on to the next thread. */
static void on_thread_exit(void *unused)
{
    (void)unused;
    struct thread *thread = thread_of_caller();
    if (!thread)
        return;
    if (thread->exit_deferrals++ < EXIT_DEFERRALS) {
        pthread_setspecific(exit_key, thread);
        return;
    }
    int saved_errno = errno;
    sigset_t saved;
    recorder_block_signals(&saved);
    atomic_store(&thread->hot.busy, STACK_MARK_FOR_GOOD);
    if (thread->hot.floor && atomic_load(&recorder_generation)) {
        pause_follow();
        for (uint32_t depth = thread_depth(thread); depth; depth--)
            NOTIFY_OBSERVER(span_ends, NULL, span_key_of_frame(thread, depth));
        thread_finish(thread);
    } else {
        atomic_store(&thread->hot.busy, 0);
    }
    recorder_restore_signals(&saved);
    errno = saved_errno;
}

void thread_prepare_exits(void)
{
    has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
}

void thread_forget_caller(void)
{
    memset((void *)thread_rows, 0, sizeof thread_rows);
    idle_lanes = NULL;
    arena_forget_parent();
    lane_buffer_forget_parent();
    thread_current = &thread_unstarted;
    if (has_exit_key)
        pthread_setspecific(exit_key, NULL);
}
