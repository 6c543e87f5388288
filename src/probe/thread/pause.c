#include "probe/thread/pause.h"

#include <errno.h>
#include <sys/mman.h>

#include "probe/thread/lifetime.h"
#include "probe/thread/phases.h"
#include "probe/thread/stream.h"

#define PAUSED_BIT (1ULL << 63)

/* One word, so that it can be read without the lock. Running: the time spent in pauses so far. Paused:
 * PAUSED_BIT and the unpaused clock's reading. */
static _Atomic uint64_t pause_clock;

/* A copy of that word, in memory that forked children share. */
static _Atomic uint64_t *shared_clock;
static _Atomic uint64_t *followed_clock;
static _Atomic uint64_t followed_word;
_Atomic bool pause_follows;

static struct {
    uint64_t listed;
    uint64_t since_ns; /* the start of the latest */
    uint64_t merged_ns;
    struct meta_slot slot;
} pauses;

bool pause_is_on(void)
{
    return atomic_load_explicit(&pause_clock, memory_order_relaxed) & PAUSED_BIT;
}

static uint64_t read_clock(uint64_t word, uint64_t now_ns)
{
    return word & PAUSED_BIT ? word & ~PAUSED_BIT : now_ns - word;
}

uint64_t pause_unpaused_ns(uint64_t now_ns)
{
    return read_clock(atomic_load_explicit(&pause_clock, memory_order_relaxed), now_ns);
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

static void clear_ledger(struct thread *thread)
{
    struct pause_ledger *ledger = &thread->ledger;
    ledger->unknown = ledger->is_late = false;
    ledger->paused_ticks = 0;
    memset(ledger->paused_counts, 0, thread->counters.arrays.capacity * sizeof *ledger->paused_counts);
}

void pause_restart_ledger(struct thread *thread)
{
    clear_ledger(thread);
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

/* What a thread learns from its ledger. */
struct outcome {
    struct thread *thread;
    bool wholly_paused; /* since its last boundary */
    bool unknown;
    uint64_t tick;
    uint64_t paused_ticks;
};

/* Leaves only unpaused counts pending. */
static void take_ledger(void *context)
{
    struct outcome *outcome = context;
    struct thread *thread = outcome->thread;
    struct counters *counters = &thread->counters;
    outcome->wholly_paused |=
        thread->paused && thread->pause_changes_seen == atomic_load(&recorder.pause_changes);
    thread->pause_changes_seen = atomic_load(&recorder.pause_changes);
    thread->generation = atomic_load(&recorder_generation);
    thread->paused = pause_is_on();
    outcome->tick = clock_tick(recorder.ticks_from_counter);
    /* The program's callbacks have just been read, and may want a lock whose holder waits for this one. */
    uint32_t custom_count = counters->custom_count;
    counters->custom_count = 0;
    counters_reread(counters, true, recorder.ticks_from_counter);
    counters->custom_count = custom_count;
    if (pause_is_on())
        accrue_ledger(thread);
    uint64_t *pending = counters->arrays.pending;
    for (uint32_t i = 0; i < counters->slot_count; i++)
        pending[i] = outcome->wholly_paused ? 0 : excess(pending[i], thread->ledger.paused_counts[i]);
    outcome->paused_ticks = excess(outcome->tick, thread->hot.last_tick);
    if (!outcome->wholly_paused)
        outcome->paused_ticks = min_u64(outcome->paused_ticks, thread->ledger.paused_ticks);
    outcome->unknown = thread->ledger.unknown && !outcome->wholly_paused;
    /* Only this thread can call the program's counters, so nobody read them when the pause came or went. */
    for (uint32_t i = counters->first_custom; outcome->paused_ticks && i < counters->slot_count; i++) {
        if (pending[i])
            counters_lose(counters, i);
        pending[i] = 0;
    }
    for (uint32_t i = 0; thread->ledger.is_late && !outcome->wholly_paused && i < counters->slot_count; i++)
        counters_lose(counters, i);
    /* Its parts know nothing of pauses. */
    thread->phase_ledger.is_open = false;
    clear_ledger(thread);
}

void pause_catch_up(struct thread *thread, bool wholly_paused)
{
    bool was_paused = thread->paused;
    struct outcome outcome = {.thread = thread, .wholly_paused = wholly_paused};
    recorder_run_locked(take_ledger, &outcome);

    /* Several pauses between two boundaries are recorded as one. */
    thread->measured = thread->worked = true;
    if (was_paused)
        stream_put_stretch(thread, RECORD_PAUSED, thread->hot.last_tick + outcome.paused_ticks);
    if (!outcome.wholly_paused || !thread->paused)
        reveal_hidden_spans(thread);
    stream_room(thread);
    thread->counters.broken |= outcome.unknown;
    stream_put_counts(thread);
    stream_put_stretch(thread, RECORD_MARK, was_paused ? outcome.tick : outcome.tick - outcome.paused_ticks);
    if (!was_paused && outcome.paused_ticks)
        stream_put_stretch(thread, RECORD_PAUSED, outcome.tick);
    stream_follow_process(thread, false);
}

static void set_clock(uint64_t word)
{
    atomic_store(&pause_clock, word);
    if (atomic_load(&pause_follows))
        return;
    if (!shared_clock) {
        void *page =
            mmap(NULL, sizeof *shared_clock, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        shared_clock = page == MAP_FAILED ? NULL : page;
    }
    if (shared_clock)
        atomic_store(shared_clock, word);
}

static void record_change(bool paused, uint64_t at_ns)
{
    pauses.merged_ns += paused ? 0 : at_ns - pauses.since_ns;
    pauses.since_ns = at_ns;
    struct meta_entry entry = {.kind = BLOCK_PAUSE, .pause = {paused, at_ns, pauses.merged_ns}};
    if (meta_rewrite(recorder.meta, &pauses.slot, &entry))
        return;
    pauses.slot = (struct meta_slot){0};
    entry.pause.merged_ns = pauses.merged_ns = 0;
    meta_write_in_slot(recorder.meta, paused && pauses.listed++ >= META_PAUSES_MAX ? &pauses.slot : NULL,
                       &entry);
}

void pause_record_start(void)
{
    if (pause_is_on())
        record_change(true, recorder.loaded_ns);
}

/* The change came at `at_ns`, which is `late_ns` ago if it was the parent's. */
static void change(bool paused, uint64_t at_ns, uint64_t late_ns)
{
    uint64_t unpaused_ns = pause_unpaused_ns(at_ns);
    set_clock(paused ? unpaused_ns | PAUSED_BIT : at_ns - unpaused_ns);
    record_change(paused, at_ns);
    struct clock_anchor now = clock_take_anchor(recorder.ticks_from_counter);
    uint64_t late_ticks = clock_ns_to_ticks(late_ns, recorder_tick_rate(&now));
    for (struct thread *thread = recorder.threads; thread; thread = thread->next) {
        if (!atomic_load(&thread->live))
            continue;
        (paused ? start_ledger : accrue_ledger)(thread);
        if (!late_ns)
            continue;
        thread->ledger.paused_ticks = paused ? thread->ledger.paused_ticks + late_ticks
                                             : excess(thread->ledger.paused_ticks, late_ticks);
        thread->ledger.is_late = true;
    }
}

/* Before the ledgers are read, so that no thread records a boundary later than its ledger's start. */
static void announce_change(void)
{
    atomic_fetch_add(&recorder.pause_changes, 1);
    recorder_bump_generation();
}

static void follow_change(bool paused, uint64_t now_ns, uint64_t late_ns)
{
    phases_update(now_ns - late_ns);
    announce_change();
    change(paused, now_ns - late_ns, late_ns);
}

/* However many changes the parent has made, they come to one that is backdated so that the two clocks agree,
 * and one back again if the parent is now as it was. */
static void follow(void *unused)
{
    (void)unused;
    uint64_t word = atomic_load(followed_clock);
    if (!pause_follows || word == followed_word || recorder_is_off() || recorder_in_vfork_child() ||
        !recorder_start())
        return;
    bool was_paused = pause_is_on();
    uint64_t now_ns = clock_monotonic_ns();
    uint64_t own_ns = pause_unpaused_ns(now_ns);
    uint64_t parents_ns = read_clock(word, now_ns);
    uint64_t late_ns = was_paused ? excess(parents_ns, own_ns) : excess(own_ns, parents_ns);
    follow_change(!was_paused, now_ns, min_u64(late_ns, excess(now_ns, pauses.since_ns)));
    if (was_paused == !!(word & PAUSED_BIT))
        follow_change(was_paused, now_ns, 0);
    followed_word = word;
}

void pause_take_parents_changes(void)
{
    int saved_errno = errno;
    if (atomic_load(followed_clock) != followed_word && !recorder_is_reentered())
        recorder_run_locked(follow, NULL);
    errno = saved_errno;
}

void pause_inherit(void)
{
    memset(&pauses, 0, sizeof pauses);
    atomic_store(&recorder.pause_changes, 0);
    if (!pause_follows) {
        followed_clock = shared_clock;
        followed_word = pause_clock;
        pause_follows = shared_clock && pause_is_on();
    }
    if (pause_follows || pause_is_on())
        lifetime_skip_start_up();
    shared_clock = NULL;
}

void pause_from_start(void)
{
    sigset_t saved;
    recorder_lock(&saved);
    lifetime_skip_start_up();
    set_clock(PAUSED_BIT);
    /* Any other process says so when it starts its meta file. */
    if (recorder.meta)
        pause_record_start();
    recorder_unlock(&saved);
}

struct request {
    bool paused;
    bool is_made;
};

static void make_change(void *context)
{
    struct request *request = context;
    if (recorder_is_off() || recorder_in_vfork_child())
        return;
    if (atomic_exchange(&pause_follows, false))
        set_clock(pause_clock);
    request->is_made = request->paused != pause_is_on();
    if (!request->is_made)
        return;
    phases_update(clock_monotonic_ns());
    announce_change();
    change(request->paused, clock_monotonic_ns(), 0);
}

void pause_set(struct thread *caller, bool paused)
{
    if (paused == pause_is_on() && !atomic_load(&pause_follows))
        return;
    stream_begin_work(caller);
    struct request request = {.paused = paused};
    recorder_run_locked(make_change, &request);
    if (request.is_made)
        pause_catch_up(caller, true);
}
