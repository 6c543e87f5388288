
#include "base/pages.h"
#include "base/warnings/codes.h"
#include "format/read/decode.h"
#include "probe/thread/stream.h"

struct reading {
    struct spans_block block;
    struct record record;
};

/* Returns `otherwise` if the block cannot be read. */
static uint32_t recorded_depth(const struct thread *thread, uint32_t otherwise)
{
    const uint8_t *payload = lane_payload(&thread->lane);
    struct reading *reading = pages_reserve(sizeof *reading);
    uint32_t depth = otherwise;
    if (reading && decode_block(payload, (size_t)(thread->hot.cursor - payload), &reading->block)) {
        depth = reading->block.prologue.depth;
        while (decode_record(&reading->block, &reading->record)) {
            enum record_type type = reading->record.type;
            depth += type == RECORD_BEGIN || type == RECORD_ASSIST;
            depth -= type == RECORD_END;
        }
    }
    pages_free(reading, sizeof *reading);
    return depth;
}

/* A frame and its record cannot change in one store, so they may be a step apart. The records win. */
static void match_frames_to_records(struct thread *thread)
{
    struct thread_hot *hot = &thread->hot;
    uint32_t depth = recorded_depth(thread, thread_depth(thread));
    if (!thread->paused || depth > thread_depth(thread))
        hot->top = hot->floor + depth;
    thread->hidden = thread_depth(thread) - depth;
}

static void warn(void *unused)
{
    (void)unused;
    static pid_t warned;
    if (warned != recorder.pid)
        recorder_warn(WARN_JUMPED_OUT);
    warned = recorder.pid;
}

void jump_recover(struct thread *thread, bool in_general)
{
    sigset_t saved;
    recorder_block_signals(&saved);
    recorder_run_locked(warn, NULL);
    stream_rewind(&thread->hot);
    match_frames_to_records(thread);
    thread->measured = false;
    thread->jumped = in_general;
    thread->counters.broken |= in_general;
    /* A new block starts from the thread's clock and counts, whatever the last one lacks. */
    stream_flush(thread);
    stream_begin_work(thread);
    stream_settle(thread);
    thread->jumped = false;
    recorder_restore_signals(&saved);
}
