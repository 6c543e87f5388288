#include "probe/thread/pause.h"

#include <errno.h>
#include <sys/mman.h>

#include "probe/thread/lifetime.h"
#include "probe/thread/phase_overhead.h"
#include "probe/thread/phases.h"
#include "probe/thread/stream.h"

#define PAUSED_BIT (1ULL << 63)

/* One word, so that it can be read without the lock. Running: the time spent in pauses so far. Paused:
 * PAUSED_BIT and the unpaused clock's reading. */
static _Atomic uint64_t pause_clock;

/* The same for the program's own pauses alone, and a copy in memory that forked children share. */
static _Atomic uint64_t own_clock;
static _Atomic uint64_t *shared_clock;
static _Atomic uint64_t *followed_clock;
static _Atomic uint64_t followed_word;
_Atomic bool pause_follows;

static struct {
    uint64_t count;
    uint64_t since_ns; /* the start of the latest */
    uint64_t merged_ns;
    struct meta_slot slot;
    bool is_on;
    /* Beyond those that are listed: the latest resume and pause, until a thread takes them for its records.
     */
    uint64_t unlisted_ns[2];
    uint64_t last_unlisted_ns;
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

/* Of a change that came before it was noticed. */
struct lateness {
    bool is_edge;  /* of the time limits; otherwise it was the parent's */
    uint64_t tick; /* of the change */
};

static void backdate_ledger(struct thread *thread, const struct lateness *late)
{
    struct pause_ledger *ledger = &thread->ledger;
    const struct counters *counters = &thread->counters;
    struct since_edge since = !late->is_edge                 ? (struct since_edge){0}
                              : counters->process_slot_count ? time_limits_since_edge_of_process()
                                                             : time_limits_since_edge(counters->tid);
    ledger->start_tick = late->tick;
    ledger->lacks_all |= !since.is_known;
    ledger->lacks_some |= !since.is_slight;
    for (uint32_t slot = 0; slot < counters->first_custom; slot++) {
        uint64_t count = 0;
        if (counters_figure(counters, slot, &since.usage, &count))
            ledger->start_counts[slot] -= count;
        else if (late->is_edge && !since.is_slight)
            time_limits_warn_of_late_edge();
    }
}

/* `late` is NULL for now. */
static void start_ledger(struct thread *thread, const struct lateness *late)
{
    thread->ledger.start_tick = clock_tick(recorder.ticks_from_counter);
    thread->ledger.unknown |= !counters_peek(&thread->counters, thread->ledger.start_counts);
    if (late)
        backdate_ledger(thread, late);
}

/* A start that was backdated can lie before the one before. */
static uint64_t not_negative(uint64_t sum)
{
    return sum > INT64_MAX ? 0 : sum;
}

/* Adds what has happened since the ledger's start, which moves on. */
static void accrue_ledger(struct thread *thread, const struct lateness *late)
{
    struct pause_ledger *ledger = &thread->ledger;
    ledger->paused_ticks -= ledger->start_tick;
    for (uint32_t i = 0; i < thread->counters.slot_count; i++)
        ledger->paused_counts[i] -= ledger->start_counts[i];
    start_ledger(thread, late);
    ledger->paused_ticks = not_negative(ledger->paused_ticks + ledger->start_tick);
    for (uint32_t i = 0; i < thread->counters.slot_count; i++)
        ledger->paused_counts[i] = not_negative(ledger->paused_counts[i] + ledger->start_counts[i]);
}

static void clear_ledger(struct thread *thread)
{
    struct pause_ledger *ledger = &thread->ledger;
    ledger->unknown = ledger->lacks_all = ledger->lacks_some = false;
    ledger->paused_ticks = 0;
    memset(ledger->paused_counts, 0, thread->counters.arrays.capacity * sizeof *ledger->paused_counts);
}

void pause_restart_ledger(struct thread *thread)
{
    clear_ledger(thread);
    if (pause_is_on())
        start_ledger(thread, NULL);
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
    bool was_paused;
    bool wholly_paused; /* since its last boundary */
    bool makes_change;  /* it is about to pause or resume, so its stretch is ergon's own */
    bool unknown;
    uint64_t tick;
    uint64_t paused_ticks;
    uint64_t ongoing_ticks; /* of those, in a pause that has begun since and goes on */
    uint64_t unlisted_ns[2];
};

static void take_unlisted_changes(struct outcome *outcome)
{
    for (int paused = 0; paused < 2; paused++) {
        outcome->unlisted_ns[paused] = max_u64(outcome->unlisted_ns[paused], pauses.unlisted_ns[paused]);
        pauses.unlisted_ns[paused] = 0;
    }
}

static void notice_changes(struct thread *thread)
{
    thread->pause_changes_seen = atomic_load(&recorder.pause_changes);
    thread->generation = atomic_load(&recorder_generation);
    thread->paused = pause_is_on();
}

/* Leaves only unpaused counts pending. */
static void take_ledger(void *context)
{
    struct outcome *outcome = context;
    struct thread *thread = outcome->thread;
    struct counters *counters = &thread->counters;
    outcome->was_paused = thread->paused;
    outcome->wholly_paused |=
        thread->paused && thread->pause_changes_seen == atomic_load(&recorder.pause_changes);
    notice_changes(thread);
    take_unlisted_changes(outcome);
    outcome->tick = clock_tick(recorder.ticks_from_counter);
    /* The program's callbacks have just been read, and may want a lock whose holder waits for this one. */
    uint32_t custom_count = counters->custom_count;
    counters->custom_count = 0;
    uint64_t read_tick = counters_reread(counters, true, recorder.ticks_from_counter);
    counters->custom_count = custom_count;
    if (outcome->makes_change)
        outcome->tick = read_tick;
    if (pause_is_on() && !outcome->wholly_paused)
        outcome->ongoing_ticks = excess(outcome->tick, thread->ledger.start_tick);
    if (pause_is_on() && !outcome->makes_change)
        accrue_ledger(thread, NULL);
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
    for (uint32_t i = 0; thread->ledger.lacks_some && !outcome->wholly_paused && i < counters->slot_count;
         i++)
        if (thread->ledger.lacks_all || !counters_figure(counters, i, &(struct usage){0}, &(uint64_t){0}))
            counters_lose(counters, i);
    /* Its parts know nothing of pauses. */
    thread->phase_ledger.is_open = false;
    clear_ledger(thread);
}

static void put_outcome(struct outcome outcome)
{
    struct thread *thread = outcome.thread;
    /* Pauses that began and ended between two boundaries are recorded with the first or the last. */
    uint64_t first_ticks = outcome.was_paused ? excess(outcome.paused_ticks, outcome.ongoing_ticks) : 0;
    uint64_t last_ticks = outcome.paused_ticks - first_ticks;
    thread->measured = thread->worked = true;
    if (outcome.was_paused)
        stream_put_stretch(thread, RECORD_PAUSED, thread->hot.last_tick + first_ticks);
    if (!outcome.wholly_paused || !thread->paused)
        reveal_hidden_spans(thread);
    stream_room(thread);
    thread->counters.broken |= outcome.unknown;
    stream_put_counts(thread);
    stream_put_stretch(thread, outcome.makes_change ? RECORD_OWN : RECORD_MARK, outcome.tick - last_ticks);
    if (last_ticks)
        stream_put_stretch(thread, RECORD_PAUSED, outcome.tick);
    for (uint32_t paused = 0; paused < 2; paused++)
        if (outcome.unlisted_ns[paused])
            stream_commit(&thread->hot, record_put_pause_change(
                                            stream_room(thread),
                                            (struct state_change){outcome.unlisted_ns[paused], paused}));
    stream_follow_process(thread, false);
}

void pause_catch_up(struct thread *thread, bool wholly_paused)
{
    struct outcome outcome = {.thread = thread, .wholly_paused = wholly_paused};
    recorder_run_locked(take_ledger, &outcome);
    put_outcome(outcome);
}

static uint64_t changed_clock(uint64_t word, bool paused, uint64_t at_ns)
{
    return paused ? read_clock(word, at_ns) | PAUSED_BIT : at_ns - read_clock(word, at_ns);
}

static bool is_own_pause_on(void)
{
    return atomic_load(&own_clock) & PAUSED_BIT;
}

static bool should_pause(void)
{
    return is_own_pause_on() || time_limits_exclude_now();
}

static void set_own_clock(uint64_t word)
{
    atomic_store(&own_clock, word);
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

static void record_change(bool paused, uint64_t at_ns, bool is_time_limit)
{
    pauses.count += paused && !pauses.is_on;
    bool is_listed = pauses.count <= META_PAUSES_MAX;
    /* A reader puts them in order by their times. */
    if (!is_listed && paused != pauses.is_on)
        pauses.unlisted_ns[paused] = pauses.last_unlisted_ns = max_u64(at_ns, pauses.last_unlisted_ns + 1);
    pauses.is_on = paused;
    pauses.merged_ns += paused ? 0 : at_ns - pauses.since_ns;
    pauses.since_ns = at_ns;
    struct meta_entry entry = {.kind = BLOCK_PAUSE,
                               .pause = {paused, at_ns, pauses.merged_ns, is_time_limit}};
    if (meta_rewrite(recorder.meta, &pauses.slot, &entry))
        return;
    pauses.slot = (struct meta_slot){0};
    entry.pause.merged_ns = pauses.merged_ns = 0;
    meta_write_in_slot(recorder.meta, paused && !is_listed ? &pauses.slot : NULL, &entry);
}

static void reset_clock(void)
{
    atomic_store(&pause_clock, should_pause() ? PAUSED_BIT : 0);
}

void pause_record_start(void)
{
    /* Until now it was not known when the process began. */
    while (time_limits_next_ns && time_limits_next_ns <= recorder.loaded_ns) {
        time_limits_pass_edge();
        reset_clock();
        time_limits_await_next();
    }
    if (pause_is_on())
        record_change(true, recorder.loaded_ns, !is_own_pause_on());
}

/* Makes the process pause or resume, if it now should. Returns whether it has. `at_ns` is 0 for now. */
static bool change(uint64_t at_ns, bool is_edge)
{
    bool paused = should_pause();
    if (paused == pause_is_on())
        return false;
    if (is_edge)
        phases_update_at_edge(at_ns);
    else
        phases_update(at_ns ? at_ns : clock_monotonic_ns());
    phase_overhead_begin(clock_monotonic_ns());
    /* Before the ledgers are read, so that no thread records a boundary later than its ledger's start. */
    atomic_fetch_add(&recorder.pause_changes, 1);
    recorder_bump_generation();
    struct clock_anchor now = clock_take_anchor(recorder.ticks_from_counter);
    bool is_late = at_ns != 0;
    at_ns = is_late ? max_u64(at_ns, pauses.since_ns) : now.monotonic_ns;
    atomic_store(&pause_clock, changed_clock(pause_clock, paused, at_ns));
    record_change(paused, at_ns, is_edge);
    uint64_t late_ticks = clock_ns_to_ticks(excess(now.monotonic_ns, at_ns), recorder_tick_rate(&now));
    struct lateness late = {is_edge, excess(now.tick, late_ticks)};
    for (struct thread *thread = recorder.threads; thread; thread = thread->next)
        if (atomic_load(&thread->live))
            (paused ? start_ledger : accrue_ledger)(thread, is_late ? &late : NULL);
    phase_overhead_end();
    return true;
}

static bool change_own(bool paused, uint64_t at_ns)
{
    set_own_clock(changed_clock(own_clock, paused, at_ns ? at_ns : clock_monotonic_ns()));
    lifetime_note_pause();
    return change(at_ns, false);
}

static void pass_edges(uint64_t until_ns)
{
    for (uint64_t edge_ns; (edge_ns = time_limits_next_ns) && edge_ns <= until_ns; time_limits_await_next()) {
        time_limits_pass_edge();
        /* The totals that `ergon run` takes between the edges know nothing of the program's own pause. */
        if (!change(edge_ns, true) && !time_limits_exclude_now())
            record_change(true, edge_ns, false);
    }
}

/* However many changes the parent has made, they come to one that is backdated so that the two clocks agree,
 * and one back again if the parent is now as it was. */
static void follow_parent(void)
{
    uint64_t word = pause_follows ? atomic_load(followed_clock) : followed_word;
    if (word == followed_word)
        return;
    bool was_paused = is_own_pause_on();
    uint64_t now_ns = clock_monotonic_ns();
    uint64_t own_ns = read_clock(own_clock, now_ns);
    uint64_t parents_ns = read_clock(word, now_ns);
    uint64_t late_ns = was_paused ? excess(parents_ns, own_ns) : excess(own_ns, parents_ns);
    uint64_t at_ns = max_u64(excess(now_ns, late_ns), max_u64(pauses.since_ns, recorder.loaded_ns));
    pass_edges(at_ns);
    change_own(!was_paused, at_ns);
    pass_edges(now_ns);
    if (was_paused == !!(word & PAUSED_BIT))
        change_own(was_paused, 0);
    followed_word = word;
}

static void follow(void *unused)
{
    (void)unused;
    if (recorder_in_vfork_child())
        return;
    if (recorder_is_off() || !recorder_start()) {
        atomic_store(&time_limits_next_ns, 0);
        return;
    }
    follow_parent();
    pass_edges(clock_monotonic_ns());
}

void pause_take_changes(void)
{
    int saved_errno = errno;
    if (((pause_follows && atomic_load(followed_clock) != followed_word) || time_limits_edge_is_due()) &&
        !recorder_is_reentered())
        recorder_run_locked(follow, NULL);
    errno = saved_errno;
}

void pause_inherit(void)
{
    memset(&pauses, 0, sizeof pauses);
    atomic_store(&recorder.pause_changes, 0);
    if (!pause_follows) {
        followed_clock = shared_clock;
        followed_word = own_clock;
        pause_follows = shared_clock && is_own_pause_on();
    }
    if (pause_follows || is_own_pause_on())
        lifetime_skip_start_up();
    shared_clock = NULL;
    time_limits_reset();
    reset_clock();
}

void pause_from_start(void)
{
    sigset_t saved;
    recorder_lock(&saved);
    if (recorder.plan.start_paused) {
        lifetime_skip_start_up();
        set_own_clock(PAUSED_BIT);
    }
    time_limits_reset();
    reset_clock();
    /* Any other process says so when it starts its meta file. */
    if (recorder.meta)
        pause_record_start();
    recorder_unlock(&saved);
}

struct request {
    bool paused;
    bool skips_start_up;
    struct outcome before;
};

/* The caller's pause begins and ends where the process's counts and wall time are cut, so that they agree. */
static void make_change(void *context)
{
    struct request *request = context;
    if (recorder_is_off() || recorder_in_vfork_child())
        return;
    if (atomic_exchange(&pause_follows, false))
        set_own_clock(own_clock);
    if (request->paused == is_own_pause_on())
        return;
    struct outcome *before = &request->before;
    before->makes_change = !time_limits_exclude_now();
    if (before->makes_change)
        take_ledger(before);
    if (request->skips_start_up && !atomic_load(&recorder.pause_changes) && !pause_is_on())
        record_change(true, recorder.loaded_ns, false);
    change_own(request->paused, 0);
    if (before->makes_change && !request->paused) {
        notice_changes(before->thread);
        take_unlisted_changes(before);
        clear_ledger(before->thread);
    }
}

void pause_set(struct thread *caller, bool paused, bool skips_start_up)
{
    if (paused == is_own_pause_on() && !atomic_load(&pause_follows))
        return;
    stream_begin_work(caller);
    struct request request = {paused, skips_start_up, {.thread = caller, .wholly_paused = !paused}};
    recorder_run_locked(make_change, &request);
    if (!request.before.makes_change)
        return;
    put_outcome(request.before);
    if (paused)
        pause_catch_up(caller, true);
}
