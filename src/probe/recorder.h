/* What all threads of a measured process share. */
#ifndef ERGON_PROBE_RECORDER_H
#define ERGON_PROBE_RECORDER_H

#include <signal.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "events/plan.h"
#include "events/process_counters.h"
#include "events/totals.h"

/* The gate only grows, like the kernel's words that it is added to in a signature, until it closes. */
#define GATE_OPEN (1ULL << 62)

/* 0 when nothing is recorded. Any other change makes each thread leave the fast path and look around. */
extern _Atomic uint64_t recorder_gate __attribute__((visibility("hidden")));

static inline bool recorder_is_off(void)
{
    return atomic_load_explicit(&recorder_gate, memory_order_relaxed) == 0;
}

#define LANES_LISTED 65536

struct recorder {
    bool ticks_from_counter;
    uint64_t loaded_ns;          /* when libergon was loaded, or the process forked */
    uint64_t loaded_unpaused_ns; /* the same moment on the clock of pause.h */
    bool lead_taken;
    struct clock_anchor calibration; /* the rate of the ticks is measured from here */
    struct meta_writer *meta;        /* NULL until there is something to record */
    bool failed;                     /* the run cannot be written to */
    bool owns_run;                   /* under ERGON=1, the process that created it */
    bool counters_released;
    struct totals *totals;
    struct thread *threads; /* every lane, live or idle; they are never freed */
    uint32_t lane_count;
    uint32_t thread_count;
    struct thread **lanes; /* by number, below LANES_LISTED; for finding the span of a token */
    _Atomic uint64_t pause_changes;
    _Atomic uint32_t phase;
    _Atomic uint32_t threads_in_spans; /* under process scope */
    struct process_counters whole_process;
    uint32_t forks;
    struct plan plan;
};

extern struct recorder recorder __attribute__((visibility("hidden")));

/* Undo it with pthread_sigmask(). */
void recorder_block_signals(sigset_t *saved);

/* The one lock. It blocks signals while held, so that a handler may take it too. */
void recorder_lock(sigset_t *saved);
void recorder_unlock(const sigset_t *saved);

/* The rest need the lock. */

/* Creates the process's directory and meta file if need be. Returns whether it has them. */
bool recorder_start(void);

/* Makes every thread look around at its next call. */
void recorder_move_gate(void);

/* Frees the hardware counters that whole-command totals hold, for threads to use. */
void recorder_claim_counters(void);

/* Adds a warning to the run. */
void recorder_warn(const char *format, ...) PRINTF_LIKE(1);

#endif
