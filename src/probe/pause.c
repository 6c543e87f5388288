#include "probe/pause.h"

#include "probe/phases.h"
#include "probe/stream.h"

#define PAUSED_BIT (1ULL << 63)

/* One word, so that it can be read without the lock. Running: the time spent in pauses so far. Paused:
 * PAUSED_BIT and the unpaused clock's reading. */
static _Atomic uint64_t pause_clock;

bool pause_is_on(void)
{
    return atomic_load_explicit(&pause_clock, memory_order_relaxed) & PAUSED_BIT;
}

uint64_t pause_unpaused_ns(uint64_t now_ns)
{
    uint64_t word = atomic_load_explicit(&pause_clock, memory_order_relaxed);
    return word & PAUSED_BIT ? word & ~PAUSED_BIT : now_ns - word;
}

static void start_ledger(struct thread *thread)
{
    thread->ledger.start_tick = clock_tick(recorder.ticks_from_counter);
    thread->ledger.unknown |= !counters_peek(&thread->counters, thread->ledger.start_counts);
}

/* Adds what has happened since the ledger's start, which moves to now. */
static void accrue_ledger(struct thread *thread)
{
    struct pause_ledger *ledger = &thread->ledger;
    ledger->paused_ticks -= ledger->start_tick;
    for (uint32_t i = 0; i < thread->counters.slot_count; i++)
        ledger->paused_counts[i] -= ledger->start_counts[i];
    start_ledger(thread);
    ledger->paused_ticks += ledger->start_tick;
    for (uint32_t i = 0; i < thread->counters.slot_count; i++)
        ledger->paused_counts[i] += ledger->start_counts[i];
}

static void clear_ledger(struct pause_ledger *ledger)
{
    ledger->unknown = false;
    ledger->paused_ticks = 0;
    memset(ledger->paused_counts, 0, sizeof ledger->paused_counts);
}

void pause_restart_ledger(struct thread *thread)
{
    clear_ledger(&thread->ledger);
    if (pause_is_on())
        start_ledger(thread);
}

static void reveal_hidden_spans(struct thread *thread)
{
    while (thread->hidden) {
        stream_room(thread);
        stream_put_begin(thread, &thread->hot.top[1 - (ptrdiff_t)thread->hidden--], 0);
    }
}

static void put_stretch(struct thread *thread, enum record_type type, uint64_t end_tick)
{
    stream_commit(&thread->hot, record_put(thread->hot.cursor, type, stream_advance(thread, end_tick)));
}

/* What a thread learns from its ledger. */
struct news {
    struct thread *thread;
    bool wholly_paused; /* since its last boundary */
    bool unknown;
    uint64_t tick;
    uint64_t paused_ticks;
};

/* Leaves only unpaused counts pending. */
static void take_ledger(void *context)
{
    struct news *news = context;
    struct thread *thread = news->thread;
    struct counters *counters = &thread->counters;
    news->wholly_paused |=
        thread->paused && thread->pause_changes_seen == atomic_load(&recorder.pause_changes);
    thread->pause_changes_seen = atomic_load(&recorder.pause_changes);
    thread->gate = atomic_load(&recorder_gate);
    thread->paused = pause_is_on();
    news->tick = clock_tick(recorder.ticks_from_counter);
    /* The program's callbacks have just been read, and may want a lock whose holder waits for this one. */
    uint64_t custom_slots = counters->custom_slots;
    counters->custom_slots = 0;
    counters_resample(counters, true, recorder.ticks_from_counter);
    counters->custom_slots = custom_slots;
    if (pause_is_on())
        accrue_ledger(thread);
    for (uint32_t i = 0; i < counters->slot_count; i++)
        counters->pending[i] =
            news->wholly_paused ? 0 : excess(counters->pending[i], thread->ledger.paused_counts[i]);
    news->paused_ticks = excess(news->tick, thread->hot.last_tick);
    if (!news->wholly_paused)
        news->paused_ticks = min_u64(news->paused_ticks, thread->ledger.paused_ticks);
    news->unknown = thread->ledger.unknown && !news->wholly_paused;
    clear_ledger(&thread->ledger);
}

/* `wholly_paused` is for the thread that has just paused or resumed, and knows. */
static void catch_up(struct thread *thread, bool wholly_paused)
{
    bool was_paused = thread->paused;
    struct news news = {.thread = thread, .wholly_paused = wholly_paused};
    recorder_run_locked(take_ledger, &news);

    /* Several pauses between two boundaries are recorded as one. */
    thread->measured = thread->worked = true;
    if (was_paused)
        put_stretch(thread, RECORD_PAUSED, thread->hot.last_tick + news.paused_ticks);
    if (!news.wholly_paused || !thread->paused)
        reveal_hidden_spans(thread);
    stream_room(thread);
    thread->counters.broken |= news.unknown;
    /* Only this thread can call the program's counters, so nobody read them when the pause came or went. */
    if (thread->counters.custom_slots && news.paused_ticks && !news.wholly_paused)
        stream_move(&thread->hot,
                    record_put(thread->hot.cursor, RECORD_COUNTS_LOST, thread->counters.custom_slots));
    stream_put_counts(thread);
    put_stretch(thread, RECORD_MARK, was_paused ? news.tick : news.tick - news.paused_ticks);
    if (!was_paused && news.paused_ticks)
        put_stretch(thread, RECORD_PAUSED, news.tick);
    stream_take_news(thread, false);
}

void pause_catch_up(struct thread *thread)
{
    catch_up(thread, false);
}

struct change {
    bool paused;
    bool is_made;
};

static void make_change(void *context)
{
    struct change *change = context;
    bool paused = change->paused;
    change->is_made = paused != pause_is_on() && !recorder_is_off() && !recorder_is_borrowed();
    if (!change->is_made)
        return;
    phases_account(0);
    /* First the gate, so that no thread records a boundary later than its ledger's start. */
    atomic_fetch_add(&recorder.pause_changes, 1);
    recorder_move_gate();
    uint64_t now_ns = clock_monotonic_ns();
    uint64_t unpaused_ns = pause_unpaused_ns(now_ns);
    atomic_store(&pause_clock, paused ? unpaused_ns | PAUSED_BIT : now_ns - unpaused_ns);
    meta_write(recorder.meta, &(struct meta_entry){.kind = BLOCK_PAUSE, .pause = {paused, now_ns}});
    for (struct thread *thread = recorder.threads; thread; thread = thread->next)
        if (atomic_load(&thread->live))
            (paused ? start_ledger : accrue_ledger)(thread);
}

void pause_from_start(void)
{
    sigset_t saved;
    recorder_lock(&saved);
    atomic_store(&pause_clock, recorder.loaded_unpaused_ns | PAUSED_BIT);
    /* Any other process says so when it starts its meta file. */
    if (recorder.meta)
        meta_write(recorder.meta,
                   &(struct meta_entry){.kind = BLOCK_PAUSE, .pause = {true, recorder.loaded_ns}});
    recorder_unlock(&saved);
}

void pause_set(struct thread *caller, bool paused)
{
    if (paused == pause_is_on())
        return;
    stream_begin_work(caller);
    struct change change = {.paused = paused};
    recorder_run_locked(make_change, &change);
    if (change.is_made)
        catch_up(caller, true);
}
