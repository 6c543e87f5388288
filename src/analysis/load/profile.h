/* A run folded into a tree of paths, each with its sums. */
#ifndef ERGON_ANALYSIS_LOAD_PROFILE_H
#define ERGON_ANALYSIS_LOAD_PROFILE_H

#include <stdbool.h>

#include "analysis/fold/tree.h"
#include "analysis/load/dimensions.h"
#include "analysis/load/facts.h"
#include "analysis/load/sample_profile.h"
#include "base/containers/name_list.h"
#include "base/warnings/list.h"
#include "format/archive/sums.h"

/* A profile's columns are its metrics, time first, and then the two times that multiplexing is told by. */
#define METRICS_MAX (COLUMNS_MAX - 2)
#define NO_METRIC UINT16_MAX

/* It is no sum, and so has no column. */
#define METRIC_WALL METRICS_MAX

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
    struct event_total sum;
    bool is_from_phases; /* so it lacks the processes that recorded nothing */
    bool is_partial;     /* it lacks some descendants' work */
    uint64_t leaders;    /* that gave it */
};

/* One execution of the command. An input file with several jobs makes one for each. By rank or node, each
 * key has its own. */
struct profile_pass {
    uint32_t number;
    const char *keys[DIMENSIONS_MAX]; /* NULL but for the dimensions that divide the job */
    uint64_t leaders;
    struct meta_schedule schedule;
    bool paused;
    uint64_t threads;
    uint64_t wall_ns;             /* summed over its leaders */
    struct interval extent;       /* of its leaders, on the wall clock */
    struct interval uncut_extent; /* the same, whatever the window */
    bool has_unplaced_pauses;     /* so the part of them in the window is not known */
    struct covered recording;     /* by any process that was not paused */
    struct interval_set *lives;   /* of the processes that recorded or paused */
    struct wall_time wall;
    bool *rotates; /* these two by metric */
    struct command_total *totals;
    VECTOR(struct phase_totals) phases;
    struct string_set phase_names;
};

/* One group of one pass. Its node's totals are everything measured. */
struct root {
    uint32_t node;
    uint32_t pass;     /* an index into `passes` */
    uint32_t shown_as; /* the root whose rows it adds its events to: itself, or that of the first pass */
    const char *keys[DIMENSIONS_MAX];
    const char *titles[DIMENSIONS_MAX]; /* NULL for a key that has none */
    const char *heading;
    uint32_t tid; /* of the last thread that was added to it, or 0 */
    bool has_many_threads;
    bool is_only_sampled; /* none of its threads called ergon */
    uint64_t sampled_cpu_ns;
    uint64_t samples;      /* on a CPU; and off it, if the profile shows waits */
    struct interval lives; /* from the start of its first process to the end of its last */
    uint64_t dispatches;
    struct wall_time wall;
    VECTOR(struct event_total) idle; /* by metric, as far as it has any */
};

/* With so few samples and no records, its CPU time and its waits are shown in [other]. */
static inline bool root_is_negligible(const struct root *root)
{
    return root->is_only_sampled && root->samples < 10;
}

/* One execution of a unit. */
struct profile_span {
    uint32_t node;
    uint64_t start_ns; /* from the start of the command */
    uint64_t time_ns;
};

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
    struct string_set units;
    struct grouping by;
    bool has_window;
    bool lists_spans;
    bool reads_samples;
    bool shows_waits;          /* by unit: off-cpu and cpu-wait */
    bool keeps_all_passes;     /* of samples; otherwise they are those of the first, as times are */
    uint64_t detail_from_ns;   /* if the window lacks detail: from when it is whole, rounded up to a ms */
    uint64_t command_start_ns; /* on the wall clock; only for a window or single spans */
    VECTOR(struct root) roots;
    struct string_set root_keys;
    struct string_set shown_keys;
    VECTOR(uint32_t) shown_roots; /* of each of those */
    struct tree tree;
    struct node_estimate *estimates;
    struct sample_profile samples;
    VECTOR(struct profile_span) slowest; /* candidates, in no order */
    struct string_set published_phases;  /* the names of the phases in `facts` */
    VECTOR(void *) durations;            /* what is left of a tree that was dropped */
    struct string_set texts;             /* that the facts, metrics and keys point into */
    struct string_set inseparable;       /* some of the units whose energy is shared by time */
};

/* Starts it with time as its one metric. */
void profile_start(struct profile *profile, const struct grouping *by);

void profile_free(struct profile *profile);

/* Once no unit or node is to be added: frees what finds them. */
void profile_drop_indices(struct profile *profile);

/* Frees the tree's nodes, tallies and estimates. Copies of the nodes' durations stay valid. */
void profile_drop_tree(struct profile *profile);

/* Returns the column of the metric with that name, which is added as a copy if new; or NO_METRIC, having
 * warned. */
uint32_t profile_metric(struct profile *profile, const struct metric *like);

/* As profile_metric(), in two steps, for many metrics: the second copies the whole tree. In between, use
 * nothing by column but `metrics`. */
uint32_t profile_name_metric(struct profile *profile, const struct metric *like);
void profile_widen(struct profile *profile);

/* A phase that has measured nothing but time. Put it in the profile, which frees it. */
struct phase_totals profile_new_phase(const struct profile *profile, const char *name);

/* Returns the index of the pass that some work belongs to, adding it if new. */
uint32_t profile_pass(struct profile *profile, const struct origin *origin);

/* Returns the node of its root, adding it if new; or 0 if the grouping leaves such work out. */
uint32_t profile_root(struct profile *profile, const struct origin *origin);

/* The same for what is known only of a whole pass, and has `key` in each dimension that divides the pass.
 * `title` may be NULL. */
uint32_t profile_root_of_pass(struct profile *profile, uint32_t pass, const char *key, const char *title);

/* Returns a child of `parent`, adding it if new. That moves `nodes` and `tallies`. */
uint32_t profile_child(struct profile *profile, uint32_t parent, uint32_t unit, enum span_kind kind);

void profile_add_idle(struct root *root, uint32_t column, uint64_t count);

/* As warnings_add(), for a warning that says why the run is incomplete. Marks it so. */
void profile_damaged(struct profile *profile, const char *row, ...) PRINTF_LIKE(2);

static inline bool profile_is_by(const struct profile *profile, unsigned divisions)
{
    return profile->by.divisions & divisions;
}

/* Whether a group is less than all the work of a pass, whose totals over the command then do not apply to it.
 */
static inline bool profile_divides_passes(const struct profile *profile)
{
    return profile_is_by(profile, ~(unsigned)(BY_JOB_PART | BY_RANK | BY_ROW));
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
