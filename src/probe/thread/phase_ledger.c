#include "probe/thread/phase_ledger.h"

#include "probe/thread/process_usage.h"
#include "probe/thread/stream.h"

static uint64_t changed_tick;

/* A span that it misses has only just begun. */
RACES_BY_DESIGN bool is_in_span(const volatile struct thread *thread)
{
    return thread->hot.top != thread->hot.floor;
}

RACES_BY_DESIGN uint64_t latest_boundary(const volatile struct thread *thread)
{
    return thread->hot.last_tick;
}

/* A phase that finds no room adds to the last part. */
static void accrue(struct phase_ledger *ledger, uint64_t tick, uint64_t cpu_ns)
{
    uint32_t phase = atomic_load(&recorder.phase);
    uint32_t index = 0;
    while (index < ledger->count && ledger->parts[index].phase != phase && index + 1 < PHASE_PARTS_MAX)
        index++;
    if (index == ledger->count)
        ledger->parts[ledger->count++] = (struct phase_part){.phase = phase};
    ledger->is_blurred |= ledger->parts[index].phase != phase;
    ledger->parts[index].ticks += excess(tick, ledger->since_tick);
    ledger->parts[index].cpu_ns += excess(cpu_ns, ledger->since_cpu_ns);
}

bool phase_ledger_others_had_spans(void)
{
    for (struct thread *thread = recorder.threads; thread; thread = thread->next)
        if (thread != thread_of_caller() &&
            (latest_boundary(thread) > changed_tick || (atomic_load(&thread->live) && is_in_span(thread))))
            return true;
    return false;
}

void phase_ledger_note_change(void)
{
    uint64_t tick = changed_tick = clock_tick(recorder.ticks_from_counter);
    for (struct thread *thread = recorder.threads; thread; thread = thread->next) {
        struct phase_ledger *ledger = &thread->phase_ledger;
        if (thread == thread_of_caller() || !atomic_load(&thread->live) || !is_in_span(thread)) {
            ledger->is_open = false;
            continue;
        }
        uint64_t cpu_ns = process_usage_cpu_ns_of(thread->counters.tid);
        if (ledger->is_open)
            accrue(ledger, tick, cpu_ns);
        else
            ledger->count = 0;
        ledger->is_blurred &= ledger->count != 0;
        ledger->since_tick = tick;
        ledger->since_cpu_ns = cpu_ns;
        ledger->is_open = true;
    }
}

static void put_mark(struct thread *thread, uint64_t tick)
{
    stream_put_counts(thread);
    stream_put_stretch(thread, RECORD_MARK, tick);
}

struct cut {
    struct thread *thread;
    uint64_t tick;
};

static void put_parts(void *context)
{
    struct thread *thread = ((struct cut *)context)->thread;
    uint64_t tick = ((struct cut *)context)->tick;
    struct counters *counters = &thread->counters;
    struct phase_ledger *ledger = &thread->phase_ledger;
    if (!atomic_exchange(&ledger->is_open, false)) {
        put_mark(thread, tick);
        return;
    }
    accrue(ledger, tick, clock_cpu_ns_of_thread(counters->tid));
    struct phase_part later = {0};
    for (const struct phase_part *part = ledger->parts; part < ledger->parts + ledger->count; part++) {
        later.ticks += part->ticks;
        later.cpu_ns += part->cpu_ns;
    }
    /* One that was not read has run throughout, and follows the clock in each part. */
    uint64_t read_clocks[ARRAY_SIZE(counters->masks)];
    for (size_t mask = 0; mask < ARRAY_SIZE(read_clocks); mask++)
        read_clocks[mask] = counters->masks[mask].pending & counters->masks[mask].clocks;
    uint64_t *pending = counters->arrays.pending;
    bool is_late = ledger->is_blurred;
    for (uint32_t slot = 0; slot < counters->slot_count; slot++) {
        is_late |= !counters->arrays.slots[slot].follows_clock && pending[slot];
        pending[slot] =
            excess(pending[slot], read_clocks[slot / MASK_BITS] & MASK_BIT(slot) ? later.cpu_ns : 0);
    }
    put_mark(thread, excess(tick, later.ticks));

    for (const struct phase_part *part = ledger->parts; part < ledger->parts + ledger->count; part++) {
        bool warns = is_late && part == ledger->parts;
        stream_commit(&thread->hot, record_put(stream_room(thread),
                                               warns ? RECORD_PHASE_NOTICED : RECORD_PHASE, part->phase));
        thread->prologue.phase = part->phase;
        for (uint32_t slot = 0; slot < counters->slot_count; slot++) {
            counters->masks[slot / MASK_BITS].pending = read_clocks[slot / MASK_BITS];
            pending[slot] = read_clocks[slot / MASK_BITS] & MASK_BIT(slot) ? part->cpu_ns : 0;
        }
        put_mark(thread, min_u64(tick, thread->hot.last_tick + part->ticks));
    }
    uint32_t phase = atomic_load(&recorder.phase);
    if (phase != thread->prologue.phase)
        stream_commit(&thread->hot, record_put(stream_room(thread), RECORD_PHASE, phase));
    thread->prologue.phase = phase;
}

void phase_ledger_put_stretch(struct thread *thread, uint64_t tick)
{
    if (!atomic_load(&thread->phase_ledger.is_open)) {
        put_mark(thread, tick);
        return;
    }
    thread->worked = true;
    recorder_run_locked(put_parts, &(struct cut){thread, tick});
}
