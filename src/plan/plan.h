/* Everything that decides how a run is recorded, from options or variables to what the probe is handed. */
#ifndef ERGON_PLAN_PLAN_H
#define ERGON_PLAN_PLAN_H

#include <limits.h>
#include <stddef.h>

#include "events/event.h"
#include "format/record/meta.h"
#include "plan/msprof.h"
#include "plan/range_list.h"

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

#define STACKS_AUTO 1 /* in place of a rate */
#define PLAN_PATTERN_SIZE 4096

#define OPTION_ID(member) OPTION_ID_##member

enum {
#define OPTION(type, member, ...) OPTION_ID(member),
#include "plan/option_table.def"
    OPTION_COUNT
};

/* By OPTION_ID. Their settings are a struct plan. */
extern const struct option_spec plan_options[OPTION_COUNT + 1];

/* Each option as the user wrote it; NULL for the default. */
struct plan_settings {
    union {
        const char *of[OPTION_COUNT];
        struct {
#define OPTION(type, member, ...) const char *member;
#include "plan/option_table.def"
        };
    };
    bool unknown_is_for_device; /* from an input file: a name that is not the CPU's may be a device's */
};

/* See job/launcher_socket.h and job/process_count.h. All zero where there is neither a launcher nor a keeper.
 */
struct plan_channel {
    uint64_t name;
    uint64_t request_secret;
    uint64_t answer_secret;
    uint32_t process_count_id_plus_one;
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the options are in the order of the help */
struct plan {
#define OPTION(type, member, ...) __typeof__(type) member;
#include "plan/option_table.def"

    uint64_t run_id;
    char run_directory[PATH_MAX];
    uint32_t launcher_pid;    /* 0 under ERGON=1 */
    uint32_t pass;            /* of the program, from 0 */
    bool has_seed;            /* otherwise plan_seed() takes one from the run */
    struct meta_job place;    /* the launcher's, until the probe has found its own */
    bool place_is_final;      /* the launcher is one rank of several, so its processes need not look */
    uint32_t seccomp_filters; /* under which perf_event_open() was tried: see seccomp.h */
    uint64_t clock_offset_ns; /* of the time namespace whose monotonic clock the run uses */
    uint64_t pid_namespace;   /* the one that `launcher_pid` is of */
    struct plan_channel channel;
    uint64_t start_ns;                  /* of the command, on the monotonic clock; 0 if it is not known */
    uint32_t edge_readings_id_plus_one; /* see job/edge_readings.h */
    uint32_t events_to_come;            /* in the later parts of its text */
    struct event_list events;
};

static inline uint64_t plan_seed(const struct plan *plan)
{
    return plan->has_seed ? plan->seed : plan->run_id;
}

/* Of the time that is recorded, under --start-after, --duration or --pid. */
enum edge {
    EDGE_START,
    EDGE_END,
    EDGE_COUNT,
};

static inline bool plan_has_time_limits(const struct plan *plan)
{
    return plan->start_after_ns || plan->duration_ns || plan->pid;
}

/* Returns its monotonic time, or 0 if there is no such edge. */
static inline uint64_t plan_edge_ns(const struct plan *plan, enum edge edge)
{
    if (!plan_has_time_limits(plan) || edge >= (plan->duration_ns ? EDGE_COUNT : EDGE_END))
        return 0;
    return plan->start_ns + plan->start_after_ns + (edge == EDGE_END ? plan->duration_ns : 0);
}

/* Returns NULL for one that is empty. */
const char *plan_variable(const char *name);

/* Whether it is a switch's word for on. `text` may be NULL. */
bool plan_setting_is_on(const char *text);

struct plan_settings plan_settings_from_environment(void);

/* For `ergon run`. A flag overrides the file, which overrides the variable; an empty text in the file asks
 * for the default. Returns false having said which options contradict each other. */
bool plan_settings_settle(struct plan_settings *settings, const struct plan_settings *flags,
                          const struct plan_settings *file);

/* For libergon under ERGON=1: see enum in_library. It tries values in `plan`, which is yet to be resolved. */
struct plan_settings plan_settings_for_library(struct plan *plan);

/* Names the variables that are set, and that only `ergon run` can act on. */
void plan_log_ignored_variables(void);

/* False if it is part of a switch that is off, or needs an archiver that is. Its field then stays 0. */
bool plan_option_applies(const struct plan_settings *settings, const struct option_spec *option);

/* Fills in all of a zeroed plan but its run, and tries its events. The plan may point to the settings' texts.
 * If one is wrong it returns false with the cause in `error`, and leaves a plan that measures time only. */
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
#define PLAN_NAMED_FIELDS_SIZE 8192 /* for the options that travel by name; a test adds them up */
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
