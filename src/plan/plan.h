/* Everything that decides how a run is recorded, from options or variables to what the probe is handed. */
#ifndef ERGON_PLAN_PLAN_H
#define ERGON_PLAN_PLAN_H

#include <limits.h>
#include <stddef.h>

#include "events/event.h"
#include "format/record/meta.h"
#include "plan/iterations.h"
#include "plan/msprof.h"
#include "plan/rank_list.h"

#define PLAN_VARIABLE "ERGON_PLAN"

/* Under ERGON=1 a plan goes the other way, from libergon to the keeper. */
#define KEEPER_OPTION "--keep"
#define KEEPER_PLAN_VARIABLE "ERGON_KEEPER_PLAN"

/* The numbers travel in plans: only append. */
enum counter_read {
    COUNTER_READ_AUTO,
    COUNTER_READ_USER,
    COUNTER_READ_SYSCALL,
};

enum plan_clock {
    PLAN_CLOCK_AUTO,
    PLAN_CLOCK_MONOTONIC,
};

enum rotate {
    ROTATE_BALANCED,
    ROTATE_SEQUENCE,
};

#define PLAN_PATTERN_SIZE 4096

/* Each ends with NULL. */
extern const char *const counter_read_names[];
extern const char *const plan_clock_names[];
extern const char *const rotate_names[];
extern const char *const scope_names[]; /* by `process_scope` */

/* As the user wrote them; NULL for the default. */
struct plan_settings {
    const char *output;
    const char *events;
    const char *counter_read;
    const char *clock;
    const char *buffer_directory;
    const char *groups; /* event lists, joined by ';' */
    const char *interval;
    const char *rotate;
    const char *seed;
    const char *include;
    const char *exclude;
    const char *iterations;
    const char *scope;
    const char *work_events;
    const char *phase_events;
    const char *ranks;
    const char *segment_size;
    const char *segment_age;
    struct msprof_settings msprof;
    uint64_t max_bytes; /* of the run, which the default segment size follows; 0 without an archiver */
    bool exclude_kernel;
    bool start_paused;
    bool holds_unknown_names; /* from an input file: a name that is not the CPU's may be a device's */
};

/* See launcher.h and presence.h. All zero where there is neither a launcher nor a keeper. */
struct plan_channel {
    uint64_t name;
    uint64_t request_secret;
    uint64_t answer_secret;
    uint32_t presence_plus_one;
};

struct plan {
    uint64_t run_id;
    char run_directory[PATH_MAX];
    char buffer_directory[PATH_MAX]; /* empty: a memory filesystem */
    uint32_t launcher_pid;           /* 0 under ERGON=1 */
    enum counter_read counter_read;
    enum plan_clock clock;
    bool process_scope; /* spans read the whole process's counters; nothing rotates */
    bool start_paused;
    bool exclude_kernel; /* already applied to the events */
    uint32_t pass;       /* of the program, from 0 */
    enum rotate rotate;
    uint32_t interval; /* 0: groups change after a dwell; never 0 for ROTATE_SEQUENCE */
    bool has_seed;     /* otherwise plan_seed() takes one from the run */
    uint64_t seed;
    char include[PLAN_PATTERN_SIZE]; /* each is empty for no filter */
    char exclude[PLAN_PATTERN_SIZE];
    struct iterations iterations;
    uint64_t max_bytes;     /* of the run, for a keeper that libergon starts; 0 without an archiver */
    uint64_t segment_bytes; /* a segment that has reached either takes no more blocks */
    uint64_t segment_age_ns;
    struct rank_list ranks;
    struct meta_job place; /* the launcher's, until the probe has found its own */
    bool place_is_final;   /* the launcher is one rank of several, so its processes need not look */
    struct msprof_plan msprof;
    uint32_t seccomp_filters; /* under which perf_event_open() was tried: see seccomp.h */
    uint64_t clock_offset_ns; /* of the time namespace whose monotonic clock the run uses */
    uint64_t pid_namespace;   /* the one that `launcher_pid` is of */
    struct plan_channel channel;
    uint32_t events_to_come; /* in the later parts of its text */
    struct event_list events;
};

static inline uint64_t plan_seed(const struct plan *plan)
{
    return plan->has_seed ? plan->seed : plan->run_id;
}

/* Returns NULL for one that is empty. */
const char *plan_variable(const char *name);

struct plan_settings plan_settings_from_environment(void);

/* Fills in all of a zeroed plan but its run, and proves its events. If a setting is wrong it returns false
 * with the cause in `error`, and leaves a plan that measures time only. */
bool plan_resolve(struct plan *plan, const struct plan_settings *settings, char *error, size_t error_size);

/* Creates the plan's run. Returns 0, or a negative errno with the cause in `error`. */
int plan_create_run(struct plan *plan, const char *output, char *error, size_t error_size);

/* Says why `result`, unless it is 0, left the plan without a run. */
void plan_explain_run(const struct plan *plan, const char *output, int result, char *error,
                      size_t error_size);

/* Prints one warning for each cause of unavailable events. Returns whether there was any. */
bool plan_log_unavailable(const struct event_list *list);

/* Writes the BLOCK_SCHEDULE, and a BLOCK_EVENT for each event. Returns 0 or a negative errno. */
int plan_record_events(const struct plan *plan, struct meta_writer *meta);

/* Linux allows a variable 128 KiB, name included. So a plan of many events has several parts: the first is in
 * PLAN_VARIABLE, and each later one has more events. */
#define PLAN_TEXT_SIZE (127 << 10)
#define PLAN_EVENTS_IN_PART 60
#define PLAN_PART_VARIABLE PLAN_VARIABLE "_%u"
#define PLAN_PART_VARIABLE_SIZE (sizeof PLAN_VARIABLE + 16)

static inline uint32_t plan_part_count(const struct plan *plan)
{
    return (uint32_t)excess(plan->events.count, 1) / PLAN_EVENTS_IN_PART + 1;
}

void plan_encode(const struct plan *plan, uint32_t part, char text[PLAN_TEXT_SIZE]);

/* The first part fills in a zeroed plan, and the others follow in order while it has `events_to_come`.
 * Returns false if `text` is malformed. */
bool plan_decode(struct plan *plan, const char *text);

#endif
