/* ergon_async_begin() and ergon_async_end(). A token is a slot's generation and number. */
#include <ergon/ergon.h>

#include <errno.h>

#include "base/pages.h"
#include "probe/api/copies.h"
#include "probe/api/entry.h"
#include "probe/api/process_exit.h"
#include "probe/thread/pause.h"
#include "probe/thread/span_observer.h"
#include "probe/thread/stream.h"

#define SLOTS_PER_CHUNK 1024
#define CHUNKS_MAX 1024

struct async_slot {
    _Atomic uint32_t generation; /* odd while a span holds the slot */
    _Atomic uint32_t next_free;
    uint32_t forks; /* of the process that began the span */
    uint64_t unpaused_start_ns;
    struct async_span span;
};

static struct {
    _Atomic uint64_t free_list; /* a count of pushes, against reuse in mid-pop, and the first number or 0 */
    _Atomic uint32_t used;
    struct async_slot *chunks[CHUNKS_MAX];
} table;

/* Slots are numbered from 1. */
static struct async_slot *slot_at(uint32_t number)
{
    return &table.chunks[(number - 1) / SLOTS_PER_CHUNK][(number - 1) % SLOTS_PER_CHUNK];
}

static uint32_t pop_free(void)
{
    uint64_t head = atomic_load(&table.free_list);
    while ((uint32_t)head) {
        uint64_t next = (head & ~(uint64_t)UINT32_MAX) | atomic_load(&slot_at((uint32_t)head)->next_free);
        if (atomic_compare_exchange_weak(&table.free_list, &head, next))
            break;
    }
    return (uint32_t)head;
}

static void push_free(uint32_t number)
{
    uint64_t head = atomic_load(&table.free_list);
    do
        atomic_store_explicit(&slot_at(number)->next_free, (uint32_t)head, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(&table.free_list, &head, ((head >> 32) + 1) << 32 | number));
}

static uint32_t add_chunk(struct thread *thread)
{
    stream_begin_work(thread);
    sigset_t saved;
    recorder_lock(&saved);
    uint32_t used = atomic_load(&table.used);
    struct async_slot *chunk =
        used < CHUNKS_MAX * SLOTS_PER_CHUNK ? pages_allocate(SLOTS_PER_CHUNK * sizeof *chunk) : NULL;
    if (chunk) {
        table.chunks[used / SLOTS_PER_CHUNK] = chunk;
        atomic_store(&table.used, used + SLOTS_PER_CHUNK);
        for (uint32_t number = used + SLOTS_PER_CHUNK; number > used + 1; number--)
            push_free(number);
    }
    recorder_unlock(&saved);
    return chunk ? used + 1 : 0;
}

static void put_record(struct thread *thread, enum record_type type, const struct async_span *span,
                       uint64_t now_ns)
{
    if (thread->hot.cursor > thread->hot.limit ||
        now_ns - thread->prologue.start.monotonic_ns > STREAM_BLOCK_AGE_NS)
        stream_begin_work(thread);
    stream_commit(&thread->hot, record_put_async(stream_room(thread), type, span));
}

static ergon_token begin_span(struct thread *thread, uint32_t unit)
{
    uint32_t number = unit ? pop_free() : 0;
    if (unit && !number)
        number = add_chunk(thread);
    if (!number) {
        paths_prepare_unit(thread, unit);
        stream_misuse(thread, unit ? MISUSE_TOO_MANY_ASYNC : MISUSE_ZERO_ID, unit, 1);
        return 0;
    }
    struct async_slot *slot = slot_at(number);
    NOTIFY_OBSERVER(span_begins, thread, unit, (uint64_t)(atomic_load(&slot->generation) + 1) << 32 | number);
    slot->forks = recorder.forks;
    slot->span.path = paths_child(thread, paths_of_innermost(thread), unit);
    slot->span.owner_tid = thread->prologue.tid;
    slot->span.begin_recorded = !pause_is_on();
    slot->span.start_ns = clock_monotonic_ns();
    slot->unpaused_start_ns = pause_unpaused_ns(slot->span.start_ns);
    if (slot->span.begin_recorded)
        put_record(thread, RECORD_ASYNC_BEGIN, &slot->span, slot->span.start_ns);
    return (uint64_t)(atomic_fetch_add(&slot->generation, 1) + 1) << 32 | number;
}

static struct async_slot *slot_of(ergon_token token)
{
    uint32_t number = (uint32_t)token;
    return number && number <= atomic_load(&table.used) && token >> 32 & 1 ? slot_at(number) : NULL;
}

uint32_t async_path_of(uint64_t token)
{
    const struct async_slot *slot = slot_of(token);
    return slot && atomic_load(&slot->generation) == token >> 32 ? slot->span.path : 0;
}

static void end_span(struct thread *thread, ergon_token token, uint64_t now_ns)
{
    uint32_t number = (uint32_t)token;
    uint32_t generation = (uint32_t)(token >> 32);
    if (!slot_of(token) ||
        !atomic_compare_exchange_strong(&slot_at(number)->generation, &generation, generation + 1)) {
        stream_misuse(thread, MISUSE_BAD_TOKEN, 0, 1);
        return;
    }
    const struct async_slot *slot = slot_at(number);
    struct async_span span = slot->span;
    uint64_t unpaused_ns = excess(pause_unpaused_ns(now_ns), slot->unpaused_start_ns);
    span.elapsed_ns = excess(now_ns, span.start_ns);
    span.paused_ns = excess(span.elapsed_ns, unpaused_ns);
    /* A span that began before a fork is the parent's to count. */
    bool counts = slot->forks == recorder.forks && (span.begin_recorded || unpaused_ns);
    push_free(number);
    NOTIFY_OBSERVER(span_ends, thread, token);
    if (counts)
        put_record(thread, RECORD_ASYNC_END, &span, now_ns);
}

ergon_token ergon_async_begin(ergon_id unit)
{
    FORWARD_TO_LEADER(async_begin, unit);
    if (recorder_is_off())
        return 0;
    int saved_errno = errno;
    ergon_token token = 0;
    struct thread *thread = thread_enter(true);
    if (thread) {
        token = begin_span(thread, unit);
        thread_leave(thread);
    }
    errno = saved_errno;
    return token;
}

void ergon_async_end(ergon_token span)
{
    FORWARD_TO_LEADER(async_end, span);
    if (recorder_is_off()) {
        process_exit_hold();
        return;
    }
    int saved_errno = errno;
    /* Before the thread is started, if this is its first call. */
    uint64_t now_ns = clock_monotonic_ns();
    struct thread *thread = thread_enter(true);
    if (thread) {
        end_span(thread, span, now_ns);
        thread_leave(thread);
    } else {
        process_exit_hold();
    }
    errno = saved_errno;
}
