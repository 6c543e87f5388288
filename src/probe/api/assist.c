/* ergon_current(), ergon_assist_begin() and ergon_assist_end().
 *
 * An assist is a frame on the worker's stack that carries the assisted span's path. A span's token says where
 * its frame is, and the frame keeps a copy, by which a stale token is told. */
#include <ergon/ergon.h>

#include "probe/api/copies.h"
#include "probe/api/entry.h"
#include "probe/api/fast_path.h"
#include "probe/api/process_exit.h"
#include "probe/names.h"
#include "probe/thread/stream.h"

/* The low word of a token: this bit, which no async token has, then the lane, then the depth. */
#define SPAN_TOKEN (1U << 31)
#define DEPTH_BITS 15
/* No span has depth 0. With this low word, the high one is a path. */
#define PATH_TOKEN SPAN_TOKEN

static NOINLINE ergon_token make_token(void)
{
    FORWARD_TO_LEADER(current);
    if (thread_current->top <= thread_current->floor)
        return 0;
    int saved_errno = errno;
    ergon_token token = 0;
    struct thread *thread = thread_enter(false);
    if (thread) {
        if (thread->hot.top > thread->hot.floor && thread->lane.number < LANES_LISTED &&
            paths_of_innermost(thread)) {
            token = (uint64_t)++thread->tokens_made << 32 | SPAN_TOKEN | thread->lane.number << DEPTH_BITS |
                    thread_depth(thread);
            __atomic_store_n(&thread->hot.top->token, token, __ATOMIC_RELEASE);
        }
        thread_leave(thread);
    }
    restore_errno(saved_errno);
    return token;
}

ergon_token ergon_current(void)
{
    const struct thread_hot *hot = thread_current;
    return hot->top > hot->floor && hot->top->token ? hot->top->token : make_token();
}

ergon_token ergon_current_path(void)
{
    const struct copy *other = copies_other();
    if (other)
        return other->size > offsetof(struct copy, current_path) ? other->current_path() : 0;
    /* Making a token numbers the path. */
    if (!ergon_current() || thread_current->top->filtered)
        return 0;
    return (uint64_t)thread_current->top->path << 32 | PATH_TOKEN;
}

ALWAYS_INLINE bool is_of_frame(ergon_token token)
{
    return (uint32_t)token > PATH_TOKEN;
}

/* Gives the frame of an assist, whose path is 0 if the span counts nothing. Returns false for a bad token. */
ALWAYS_INLINE bool find_span(ergon_token token, struct frame *assist)
{
    *assist = (struct frame){.unit = ASSIST_UNIT, .token = token};
    if (!is_of_frame(token)) {
        assist->path = !(token & SPAN_TOKEN)             ? async_path_of(token)
                       : names_unit_of_path(token >> 32) ? token >> 32
                                                         : 0;
        return assist->path != 0;
    }
    uint32_t lane = ((uint32_t)token & ~SPAN_TOKEN) >> DEPTH_BITS;
    uint32_t depth = token & ((1U << DEPTH_BITS) - 1);
    const struct frame *frame = thread_find_frame(lane, depth, token);
    if (!frame)
        return false;
    assist->path = frame->filtered ? 0 : frame->path;
    return true;
}

/* Each assist leaves a bit that says whether its end has a frame to take off. */
ALWAYS_INLINE void note_assist(struct thread_hot *hot, bool has_frame)
{
    hot->assist_frames = hot->assist_frames << 1 | has_frame;
    hot->assists++;
}

static NOINLINE void begin_general(ergon_token token)
{
    FORWARD_TO_LEADER(assist_begin, token);
    if (recorder_is_off())
        return;
    int saved_errno = errno;
    struct thread *thread = thread_enter(true);
    if (thread) {
        struct frame assist;
        if (!find_span(token, &assist))
            stream_misuse(thread, MISUSE_BAD_ASSIST, 0, 1);
        /* Spans that read the whole process have the workers' counts already. */
        bool has_frame = assist.path && !recorder.plan.process_scope;
        note_assist(&thread->hot, has_frame);
        if (has_frame)
            spans_begin(thread, assist);
        thread_leave(thread);
    }
    restore_errno(saved_errno);
}

ALWAYS_INLINE void begin_assist(ergon_token span)
{
    struct thread_hot *hot = thread_current;
    struct frame assist;
    uint64_t tick;
    if (LIKELY(hot->top < hot->ceiling && find_span(span, &assist) && assist.path &&
               (hot->plain || (hot->plain_if_named && names_path_is_recorded(assist.path))) &&
               fast_enter(hot, &tick))) {
        uint8_t *end = record_put_assist(hot->cursor, tick - hot->last_tick, assist.path);
        hot->last_tick = tick;
        *++hot->top = assist;
        note_assist(hot, true);
        stream_commit(hot, end);
        set_busy(hot, false);
        return;
    }
    begin_general(span);
}

/* Looking these up takes a call, for which every assist would otherwise save its registers. */
static NOINLINE void begin_by_path(ergon_token span)
{
    begin_assist(span);
}

void ergon_assist_begin(ergon_token span)
{
    if (is_of_frame(span))
        begin_assist(span);
    else
        begin_by_path(span);
}

ALWAYS_INLINE void end_assist(struct thread_hot *hot)
{
    bool has_frame = hot->assist_frames & 1;
    /* Assists more than 64 below the innermost have lost their bits, and are taken to be like the 64th. */
    hot->assist_frames = (uint64_t)((int64_t)hot->assist_frames >> 1);
    hot->assists--;
    if (has_frame)
        fast_end(hot, ASSIST_UNIT);
}

static NOINLINE void end_general(void)
{
    FORWARD_TO_LEADER(assist_end);
    if (recorder_is_off()) {
        process_exit_hold();
        return;
    }
    int saved_errno = errno;
    struct thread *thread = thread_enter(false);
    if (thread && !thread->hot.assists)
        stream_misuse(thread, MISUSE_STRAY_END, ASSIST_UNIT, 1);
    if (thread)
        thread_leave(thread);
    else
        process_exit_hold();
    /* It was busy only with a call that a jump had left behind. */
    if (thread && thread->hot.assists)
        end_assist(&thread->hot);
    restore_errno(saved_errno);
}

void ergon_assist_end(void)
{
    struct thread_hot *hot = thread_current;
    if (UNLIKELY(!hot->assists || atomic_load_explicit(&hot->busy, memory_order_relaxed)))
        end_general();
    else
        end_assist(hot);
}
