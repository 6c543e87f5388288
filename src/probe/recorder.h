/* What all threads of a measured process share. */
#ifndef ERGON_PROBE_RECORDER_H
#define ERGON_PROBE_RECORDER_H

#include <stdatomic.h>

#include "base/clock.h"
#include "events/counters/command_totals.h"
#include "events/counters/process_counters.h"
#include "plan/plan.h"
#include "probe/lock.h"

/* The generation only grows, like the kernel's words that the fast path adds it to, until it drops to 0. */
#define FIRST_GENERATION (1ULL << 62)

/* Some CPUs fetch cache lines in pairs, and some have lines of this size. */
#define LINE_PAIR_SIZE 128

struct padded_word {
    _Alignas(LINE_PAIR_SIZE) _Atomic uint64_t word;
};

extern struct padded_word recorder_generation_line __attribute__((visibility("hidden")));

/* It grows at each pause, phase change or new custom counter, which takes each thread off the fast path to
 * catch up. It is 0 when nothing is recorded. */
#define recorder_generation (recorder_generation_line.word)

static inline bool recorder_is_off(void)
{
    return atomic_load_explicit(&recorder_generation, memory_order_relaxed) == 0;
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
    uint64_t pid_namespace;          /* its inode; 0 until it is known */
    uint64_t loaded_ns;              /* when the process began: see lifetime.h */
    struct clock_anchor calibration; /* the rate of the ticks is measured from here */
    struct meta_writer *meta;        /* NULL until there is something to record */
    bool failed;                     /* the run cannot be written to */
    bool owns_run;                   /* under ERGON=1, the process that created it */
    bool counters_released;
    bool has_disabled_counters;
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
    /* The two steps that any code may set off, and that involve every part of the probe. api/ sets them. */
    void (*create_files)(void *unused);
    void (*catch_up_with_fork)(void);
};

extern struct recorder recorder __attribute__((visibility("hidden")));

/* Whether the caller is a child of vfork(), which runs in its parent's memory. Whatever it opened would be
 * its own, so it must open nothing. */
bool recorder_in_vfork_child(void);

/* As clock_rate() gives it, from the start of the recording until `now`. */
static inline uint64_t recorder_tick_rate(const struct clock_anchor *now)
{
    return clock_rate(now->monotonic_ns - recorder.calibration.monotonic_ns,
                      now->tick - recorder.calibration.tick);
}

/* Takes note of which file is the standard error. */
void recorder_note_stderr(void);

/* Prints a warning, unless the program has since put another file there. */
void recorder_log(const char *message);

/* The rest need the lock. */

/* Creates the process's directory and meta file if need be. Returns whether it has them. */
bool recorder_start(void);

/* Makes every thread take the general path at its next call. */
void recorder_bump_generation(void);

/* Frees the hardware counters that whole-command totals hold, for threads to use. */
void recorder_claim_counters(void);

/* Says in the run whether the process's files and buffers hold all that it has recorded. If so it loses
 * nothing by ending in exec() or _exit(), which libergon does not see. */
void recorder_allow_unclean_exit(bool is_safe);

/* Adds a warning to the run. */
void recorder_warn(const char *row, ...) PRINTF_LIKE(1);

#endif
