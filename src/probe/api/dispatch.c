/* Dispatches have a lane of their own, with thread id 0 and no slots, so that a runtime's thread can record
 * them without being measured. */
#include "probe/api/dispatch.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe/api/copies.h"
#include "probe/api/entry.h"
#include "probe/api/fork.h"
#include "probe/names.h"
#include "probe/thread/pause.h"
#include "probe/thread/stream.h"

static struct {
    _Atomic bool busy;
    bool stopped;
    uint8_t *cursor; /* NULL until the first dispatch */
    uint64_t opened_ns;
    uint32_t block_count;
    struct lane lane;
} writer;

static _Atomic bool has_launched;
static _Thread_local uint32_t own_tid __attribute__((tls_model("initial-exec")));

const struct plan *ergon_private_plan(const char *version)
{
    FORWARD_TO_LEADER(private_plan, version);
    return ergon_active() && strcmp(version, ERGON_VERSION) == 0 ? &recorder.plan : NULL;
}

void ergon_private_describe(const struct meta_entry *entry)
{
    FORWARD_TO_LEADER(private_describe, entry);
    struct locked_call work;
    locked_call_begin(&work, false);
    if (!recorder_is_off() && recorder_start())
        meta_write(recorder.meta, entry);
    locked_call_end(&work);
}

void ergon_private_claim_counters(void)
{
    FORWARD_TO_LEADER(private_claim_counters);
    struct locked_call work;
    locked_call_begin(&work, false);
    if (!recorder_is_off() && recorder_start())
        recorder_claim_counters();
    locked_call_end(&work);
}

/* Devices report their work late, so from now on only exit() records all of it. */
static void note_launch(void)
{
    if (atomic_exchange(&has_launched, true))
        return;
    struct locked_call work;
    locked_call_begin(&work, false);
    if (!recorder_is_off())
        recorder_allow_unclean_exit(false);
    locked_call_end(&work);
}

struct origin ergon_private_origin(void)
{
    FORWARD_TO_LEADER(private_origin);
    fork_catch_up();
    pause_follow();
    if (recorder_is_off() || pause_is_on())
        return (struct origin){.paused = true};
    if (!own_tid) {
        own_tid = (uint32_t)syscall(SYS_gettid);
        note_launch();
    }
    struct origin origin = {.tid = own_tid, .phase = atomic_load(&recorder.phase)};
    int saved_errno = errno;
    struct thread *thread = thread_enter(false);
    if (thread) {
        origin.path = paths_of_innermost(thread);
        thread_leave(thread);
    }
    origin.time_ns = clock_monotonic_ns();
    errno = saved_errno;
    return origin;
}

uint32_t ergon_private_path(uint32_t parent, ergon_id unit)
{
    FORWARD_TO_LEADER(private_path, parent, unit);
    uint32_t path = names_find_path(parent, unit);
    if (path)
        return path;
    struct locked_call work;
    locked_call_begin(&work, false);
    path = names_add_path(parent, unit);
    locked_call_end(&work);
    return path;
}

static void commit(uint8_t *end)
{
    struct buffer *buffer = writer.lane.memory.buffer;
    writer.cursor = end;
    atomic_store_explicit(&buffer->committed, (uint32_t)(end - buffer->payload), memory_order_release);
}

/* No record here counts ticks, so they are simply nanoseconds. */
static void open_block(const struct clock_anchor *now)
{
    struct spans_prologue prologue = {
        .thread_block = writer.block_count++, .start = *now, .rate = clock_rate(1, 1)};
    writer.opened_ns = now->monotonic_ns;
    /* The longest dispatch and the end of the lane. */
    writer.lane.reserve =
        DISPATCH_SIZE_MAX + DISPATCH_LATER_ROOM(recorder.plan.events.count) + RECORD_SIZE_MAX;
    uint8_t *out = lane_open_block(&writer.lane, &prologue);
    writer.stopped = !out;
    if (out)
        commit(out);
}

static NOINLINE void start_block(void)
{
    note_launch();
    struct locked_call work;
    locked_call_begin(&work, false);
    struct clock_anchor now = clock_take_anchor(false);
    if (writer.cursor)
        writer.stopped = !lane_close_block(&writer.lane, writer.cursor, &now);
    else
        writer.stopped =
            recorder_is_off() || !recorder_start() || !lane_create(&writer.lane, recorder.lane_count++);
    if (!writer.stopped)
        open_block(&now);
    locked_call_end(&work);
}

static bool needs_block(void)
{
    return !writer.cursor ||
           writer.cursor >
               writer.lane.memory.buffer->payload + writer.lane.memory.capacity - writer.lane.reserve ||
           clock_monotonic_ns() - writer.opened_ns > STREAM_BLOCK_AGE_NS;
}

/* The devices' library reads the clock of the process's own time namespace. */
static NOINLINE uint8_t *put_shifted(uint8_t *out, const struct dispatch *dispatch)
{
    struct dispatch shifted;
    memcpy(&shifted, dispatch, dispatch_size(&recorder.plan));
    shifted.start_ns -= clock_shift_ns;
    shifted.details[DETAIL_LAUNCH_NS] -= shifted.details[DETAIL_LAUNCH_NS] ? clock_shift_ns : 0;
    return record_put_dispatch(out, &shifted);
}

static NOINLINE void record_inherited_path(uint32_t path)
{
    struct locked_call work;
    locked_call_begin(&work, false);
    names_record_path(path);
    locked_call_end(&work);
}

void ergon_private_record(const struct dispatch *dispatch)
{
    FORWARD_TO_LEADER(private_record, dispatch);
    if (fork_was_unannounced() || atomic_exchange(&writer.busy, true))
        return;
    bool is_open = atomic_load(&recorder_generation) != 0;
    if (is_open && !writer.stopped && needs_block())
        start_block();
    if (is_open && !writer.stopped && UNLIKELY(!names_path_is_recorded(dispatch->path)))
        record_inherited_path(dispatch->path);
    if (is_open && !writer.stopped)
        commit((clock_shift_ns ? put_shifted : record_put_dispatch)(writer.cursor, dispatch));
    atomic_store_explicit(&writer.busy, false, memory_order_release);
}

static void retire(void *lane)
{
    lane_retire(lane);
}

uint64_t dispatch_close(uint64_t deadline_ns)
{
    while (atomic_exchange(&writer.busy, true)) {
        if (clock_monotonic_ns() > deadline_ns)
            return writer.lane.sequence;
        sched_yield();
    }
    if (!writer.cursor)
        return 0;
    struct clock_anchor now = clock_take_anchor(false);
    if (!writer.stopped) {
        commit(record_put(writer.cursor, RECORD_THREAD_END, 0));
        lane_close_block(&writer.lane, writer.cursor, &now);
    }
    recorder_run_locked(retire, &writer.lane);
    return writer.lane.sequence;
}

void dispatch_forget_parent(void)
{
    atomic_store(&has_launched, false);
    own_tid = 0;
    if (!writer.cursor && !writer.stopped)
        return;
    if (writer.cursor)
        appender_close(&writer.lane.segment);
    memset(&writer, 0, sizeof writer);
}
