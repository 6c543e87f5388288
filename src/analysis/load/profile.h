/* A run folded into a tree of paths, each with its sums. */
#ifndef ERGON_ANALYSIS_LOAD_PROFILE_H
#define ERGON_ANALYSIS_LOAD_PROFILE_H

#include <stdbool.h>

#include "analysis/energy/channel.h"
#include "analysis/fold/tree.h"
#include "base/containers/name_list.h"
#include "base/containers/short_list.h"
#include "base/warnings/list.h"
#include "format/archive/sums.h"

/* A profile's columns are its metrics, time first, and then the two times that multiplexing is told by. */
#define METRICS_MAX (COLUMNS_MAX - 2)
#define NO_METRIC UINT16_MAX

/* It is no sum, and so has no column. */
#define METRIC_WALL METRICS_MAX

#define ENERGY_METRIC "energy"

struct metric {
    char *name;
    char *generic;
    char *note; /* a warning, or empty */
    bool available;
    bool on_core_pmu;
    bool derived;     /* some of it was extrapolated from the clock */
    unsigned sources; /* a bit for each slot_source */

    bool on_some_devices;
    uint64_t devices; /* a bit for each device that it is limited to; 0 if it is not */
    bool phases_only;
    char *unit;        /* of a custom counter; otherwise empty */
    uint32_t decimals; /* its values are in steps of 10^-decimals */
    bool is_energy;
    bool is_domain; /* it is the energy of one domain */
};

extern const struct metric wall_metric;

static inline bool metric_is_cpu_time(const struct metric *metric)
{
    return strcmp(metric->generic, "task-clock") == 0 || strcmp(metric->generic, "cpu-clock") == 0;
}

static inline bool metric_is_duration(const struct metric *metric)
{
    /* time, and perf's duration_time, user_time and system_time */
    return strstr(metric->generic, "time") || metric_is_cpu_time(metric);
}

/* Elapsed time. It has bounds where overlapping intervals could not all be kept. */
struct wall_time {
    bool known;
    uint64_t low;
    uint64_t likely;
    uint64_t high;
};

/* The length of a set, which is known only if it stands for at least `spans`. */
struct wall_time wall_time_of(const struct interval_set *set, uint64_t spans);

/* A count over the whole command. */
struct command_total {
    bool known;
    bool is_from_phases; /* so it lacks the processes that recorded nothing */
    uint64_t leaders;    /* that gave it */
    uint64_t count;
    uint64_t enabled_ns;
    uint64_t missed_ns;
};

/* The whole of every process, while it was in one phase and not paused. */
struct profile_phase {
    char *name;
    uint64_t entries;
    struct covered occupied; /* by any process */
    uint64_t unplaced_ns;    /* of the process that is being merged */
    /* By metric. */
    bool *is_measured; /* time always is */
    uint64_t *counts;
    uint64_t *enabled_ns;
    uint64_t *missed_ns;
};

/* One execution of the command. An input file with several jobs makes one for each. By rank or node, each
 * key has its own. */
struct profile_pass {
    uint32_t number;
    const char *key; /* that key, or empty */
    uint64_t leaders;
    struct meta_schedule schedule;
    bool paused;
    uint64_t threads;
    uint64_t wall_ns;           /* summed over its leaders */
    struct interval extent;     /* of its leaders, on the wall clock */
    struct covered recording;   /* by any process that was not paused */
    struct interval_set *lives; /* of the processes that recorded or paused */
    struct wall_time wall;
    bool *rotates; /* these two by metric */
    struct command_total *totals;
    VECTOR(struct profile_phase) phases;
    struct string_set phase_names;
};

struct idle_count {
    uint32_t column;
    uint64_t amount;
};

/* One key of the grouping, or a whole pass. Its node's totals are everything measured. */
struct root {
    uint32_t node;
    uint32_t pass;     /* an index into `passes` */
    uint32_t shown_as; /* the root whose rows it adds its events to: itself, or that of the first pass */
    char *key;
    char *title;
    bool is_thread; /* by thread: it is not [other] or the like */
    uint64_t dispatches;
    struct wall_time wall;
    VECTOR(struct idle_count) idle; /* time first, if it has any */
};

/* Where several hold, the later one is told. */
enum rank_state {
    RANK_UNKNOWN, /* not in the run, which does not say that it should be */
    RANK_MISSING,
    RANK_EXCLUDED,
    RANK_UNENDED, /* none of its processes has reached exit(); if that stays so, it died */
    RANK_RECORDED,
    RANK_DIED,
    RANK_STATE_COUNT,
};

struct run_facts {
    char *directory;
    uint64_t format_version;
    VECTOR(char *) command;
    struct string_set hosts;
    VECTOR(struct meta_machine) machines; /* each kind once; their texts are in the profile's */
    struct string_set machine_names;      /* a line that describes each */
    uint64_t start_wall_ns;
    uint64_t wall_ns;
    enum meta_ending ending;
    uint32_t status;
    bool complete;
    bool is_running;
    bool stayed_paused;
    bool ticks_from_counter;
    uint64_t processes;
    uint64_t threads;
    uint64_t spans;
    uint64_t dispatches;
    uint64_t own_ns;
    VECTOR(enum rank_state) ranks; /* empty outside a parallel job */
    uint64_t job_size;             /* 0 if it is not known */
    uint64_t kept_segments;        /* in the archive */
    uint64_t dropped_segments;
};

/* What a profile has a root for, besides each pass. */
enum grouping {
    BY_NOTHING,
    BY_THREAD,
    BY_PHASE,
    BY_RANK,
    BY_NODE,
    BY_DEVICE,
};

/* As --by spells them. The first is "unit", and the last NULL. */
extern const char *const grouping_names[];

/* The key for a node's energy that no unit accounts for. */
#define NODE_KEY "[node]"

struct profile {
    struct run_facts facts;
    struct string_set warnings;
    struct name_list never_resumed; /* processes */
    VECTOR(struct metric) metrics;
    struct map metric_index; /* by a hash of the name */
    size_t metric_room;      /* in every array that is by metric */
    VECTOR(struct profile_pass) passes;
    struct string_set pass_keys;
    bool has_untimed; /* dispatches, as an import can make */
    VECTOR(struct profile_phase)
    phases; /* each column from the first pass that has it; always has FIRST_PHASE */
    struct string_set units;
    enum grouping by;
    VECTOR(struct root) roots;
    struct string_set root_keys;
    struct string_set shown_keys;
    VECTOR(uint32_t) shown_roots; /* of each of those */
    struct tree tree;
    struct node_estimate *estimates;
    VECTOR(struct telemetry) telemetry;
    struct string_set texts;       /* that the telemetry and the machines point into */
    struct string_set inseparable; /* some of the units whose energy is shared by time */
};

/* Starts it with time as its one metric. */
void profile_start(struct profile *profile, enum grouping by);

void profile_free(struct profile *profile);

/* Returns the column of the metric with that name, which is added as a copy if new; or NO_METRIC, having
 * warned. */
uint32_t profile_metric(struct profile *profile, const struct metric *like);

/* Returns NO_METRIC if it has none of that name, other than the time. */
uint32_t profile_find_metric(const struct profile *profile, const struct metric *like);

/* As profile_metric(), in two steps, for many metrics: the second copies the whole tree. In between, use
 * nothing by column but `metrics`. */
uint32_t profile_name_metric(struct profile *profile, const struct metric *like);
void profile_widen(struct profile *profile);

/* A phase that has measured nothing but time. Put it in the profile, which frees it. */
struct profile_phase profile_new_phase(const struct profile *profile, char *name);

/* Returns the index of a pass, adding it if new. `key` is ignored unless the profile is by rank or node. */
uint32_t profile_pass(struct profile *profile, uint32_t number, const char *key);

/* Returns the node of a root, adding it if new. `key` is ignored if there is no grouping. */
uint32_t profile_root(struct profile *profile, uint32_t pass, const char *key, const char *title);

/* Returns a child of `parent`, adding it if new. That moves `nodes` and `tallies`. */
uint32_t profile_child(struct profile *profile, uint32_t parent, uint32_t unit, enum span_kind kind);

void profile_add_idle(struct root *root, uint32_t column, uint64_t amount);

/* Adds a warning that says why the run is incomplete, and marks it so. The second frees it. */
void profile_damaged(struct profile *profile, const char *warning);
void profile_take_damage(struct profile *profile, char *warning);

static inline const char *profile_key_name(const struct profile *profile)
{
    return profile->by ? grouping_names[profile->by] : NULL;
}

/* `metric` is a column or METRIC_WALL. */
static inline const struct metric *profile_metric_at(const struct profile *profile, uint32_t metric)
{
    return metric == METRIC_WALL ? &wall_metric : &profile->metrics.items[metric];
}

/* The metric at a place in a report's order, in which wall follows the columns. There are `metrics.count`
 * + 1. */
static inline uint32_t profile_metric_in_order(const struct profile *profile, size_t place)
{
    return place < profile->metrics.count ? (uint32_t)place : METRIC_WALL;
}

static inline struct root *profile_root_of(const struct profile *profile, uint32_t node)
{
    return &profile->roots.items[profile->tree.nodes.items[node].root];
}

static inline struct tally *profile_tallies(const struct profile *profile, uint32_t node)
{
    return tree_tallies(&profile->tree, node);
}

static inline struct profile_pass *profile_pass_of(const struct profile *profile, uint32_t node)
{
    return &profile->passes.items[profile_root_of(profile, node)->pass];
}

static inline uint32_t profile_enabled_column(const struct profile *profile)
{
    return (uint32_t)profile->metrics.count;
}

static inline uint32_t profile_missed_column(const struct profile *profile)
{
    return (uint32_t)profile->metrics.count + 1;
}

#endif
