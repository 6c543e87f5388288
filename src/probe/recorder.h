/* What all threads of a measured process share. */
#ifndef ERGON_PROBE_RECORDER_H
#define ERGON_PROBE_RECORDER_H

#include <stdatomic.h>

#include "base/clock.h"
#include "events/counters/command_totals.h"
#include "events/counters/process_counters.h"
#include "plan/plan.h"
#include "probe/lock.h"

/* The gate only grows, like the kernel's words that it is added to in a signature, until it closes. */
#define GATE_OPEN (1ULL << 62)

/* Some CPUs fetch cache lines in pairs, and some have lines of this size. */
#define LINE_PAIR_SIZE 128

struct lone_word {
    _Alignas(LINE_PAIR_SIZE) _Atomic uint64_t word;
};

extern struct lone_word recorder_gate_line __attribute__((visibility("hidden")));

/* 0 when nothing is recorded. Any other change makes each thread leave the fast path and look around. */
#define recorder_gate (recorder_gate_line.word)

static inline bool recorder_is_off(void)
{
    return atomic_load_explicit(&recorder_gate, memory_order_relaxed) == 0;
}

/* For a function that reads what another thread may be changing, and says why that is sound. */
#ifdef ERGON_UNDER_TSAN
#define RACES_BY_DESIGN __attribute__((noinline, no_sanitize("thread"))) static
#else
#define RACES_BY_DESIGN ALWAYS_INLINE
#endif

#define LANES_LISTED 65536

struct recorder {
    bool ticks_from_counter;
    pid_t pid;
    uint64_t loaded_ns;              /* when the process began: see lifetime.h */
    struct clock_anchor calibration; /* the rate of the ticks is measured from here */
    struct meta_writer *meta;        /* NULL until there is something to record */
    bool failed;                     /* the run cannot be written to */
    bool owns_run;                   /* under ERGON=1, the process that created it */
    bool counters_released;
    bool has_stopped_counters;
    struct totals *totals;
    struct thread *threads; /* every lane, live or idle; they are never freed */
    uint32_t lane_count;
    uint32_t thread_count;
    _Atomic uint64_t pause_changes;
    _Atomic uint32_t phase;
    _Atomic uint32_t threads_in_spans; /* under process scope */
    struct process_counters whole_process;
    uint64_t locked_bytes; /* that the counters' mappings take of the locked-memory limit */
    uint32_t counter_mappings;
    uint32_t forks;
    struct plan plan;
};

extern struct recorder recorder __attribute__((visibility("hidden")));

/* Whether the caller is a child of vfork(), which runs in its parent's memory. Whatever it opened would be
 * its own, so it must open nothing. */
bool recorder_is_borrowed(void);

/* As clock_rate() gives it, from the start of the recording until `now`. */
static inline uint64_t recorder_tick_rate(const struct clock_anchor *now)
{
    return clock_rate(now->monotonic_ns - recorder.calibration.monotonic_ns,
                      now->tick - recorder.calibration.tick);
}

/* Takes note of which file is the standard error. */
void recorder_note_stderr(void);

/* Prints a message, unless the program has since put another file there. */
void recorder_log(const char *message);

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
