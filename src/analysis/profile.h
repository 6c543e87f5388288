/* A run folded into a tree of paths, each with its sums. */
#ifndef ERGON_ANALYSIS_PROFILE_H
#define ERGON_ANALYSIS_PROFILE_H

#include <stdbool.h>

#include "analysis/sites.h"
#include "base/map.h"
#include "format/meta.h"
#include "format/records.h"

/* A column is something summed: time, then each event, then the two times that multiplexing is told by. */
#define COLUMN_TIME 0
#define COLUMNS_MAX 64
#define METRICS_MAX (COLUMNS_MAX - 2)

/* How a warning about events that cannot be counted starts. */
#define WARNING_UNAVAILABLE "cannot count "

struct metric {
    char *name;
    char *generic;
    char *note;
    bool available;
    bool on_core_pmu;
    bool derived;     /* some of it was extrapolated from the clock */
    unsigned sources; /* a bit for each slot_source */

    bool on_some_devices;
    bool phases_only;
    char *unit; /* of a custom counter; otherwise empty */
};

/* A count over the whole command. */
struct command_total {
    bool known;
    uint64_t count;
    uint64_t enabled_ns;
    uint64_t missed_ns;
};

/* The whole of every process, while it was in one phase and not paused. */
struct profile_phase {
    char *name;
    uint64_t entries;
    uint64_t measured; /* a bit for each column; time always has one */
    uint64_t counts[COLUMNS_MAX];
    uint64_t enabled_ns[COLUMNS_MAX];
    uint64_t missed_ns[COLUMNS_MAX];
};

#define FIRST_PHASE "other"

/* One execution of the command. An input file with several jobs makes one for each. */
struct profile_pass {
    struct meta_schedule schedule;
    uint64_t rotated; /* a bit for each column */
    bool paused;
    uint64_t threads;
    uint64_t wall_ns;
    struct command_total totals[COLUMNS_MAX];
    VECTOR(struct profile_phase) phases;
    struct string_set phase_names;
};

struct tally {
    uint64_t measured;
    uint64_t total;
    uint64_t once; /* the total less that of inner spans of the same unit; meaningful summed over a unit */
    uint64_t self;
    uint64_t min;
    uint64_t max;
    bool in_parts; /* workers or several visits to a phase add to it, so no one span's total is known */
    bool split;    /* in some span, the event was on for only a part of the time */
};

enum span_kind {
    SPAN_FINISHED,
    SPAN_FILTERED, /* finished, but left out by a filter: it has time alone */
    SPAN_ASSIST,   /* the counts of workers, and every node on the path to them; its calls are assists */
    SPAN_OPEN,     /* the records stop before its end */
    SPAN_PARTIAL,  /* it ended, but some of its records are missing */
    SPAN_ASYNC,
    SPAN_ASYNC_OPEN,
    SPAN_KIND_COUNT,
};

/* The spans of one kind at one path. Only the first three kinds have children. */
struct node {
    uint32_t parent; /* 0 for a root */
    uint32_t root;   /* an index into `roots` */
    uint32_t unit;
    uint32_t path;  /* the node that stands for its path, whatever the kinds on the way and the pass */
    uint32_t depth; /* 0 for a root */
    uint32_t recursion_depth; /* of the nearest ancestor with the same unit, or 0 */
    enum span_kind kind;
    int64_t calls; /* can be negative for SPAN_ASYNC_OPEN, where an end was read but its begin was lost */
    int64_t filtered_calls; /* among them */
};

/* One thread, one phase, or a whole pass. Its node's totals are everything measured. */
struct root {
    uint32_t node;
    uint32_t pass;
    uint32_t shown_as; /* the root whose rows it adds its events to: itself, or that of the first pass */
    char *key;
    char *title;
};

struct run_facts {
    char *directory;
    uint64_t format_version;
    VECTOR(char *) command;
    struct string_set hosts;
    uint64_t start_wall_ns;
    uint64_t wall_ns;
    enum meta_ending ending;
    uint32_t status;
    bool complete;
    bool ticks_from_counter;
    uint64_t processes;
    uint64_t threads;
    uint64_t spans;
    uint64_t own_ns;
};

/* What a profile has a root for, besides each pass. */
enum grouping {
    BY_NOTHING,
    BY_THREAD,
    BY_PHASE,
};

struct profile {
    struct run_facts facts;
    struct string_set warnings;
    VECTOR(struct metric) metrics;
    uint32_t column_count;
    VECTOR(struct profile_pass) passes;
    VECTOR(struct profile_phase)
    phases; /* each column from the first pass that has it; always has FIRST_PHASE */
    struct string_set units;
    enum grouping by;
    VECTOR(struct root) roots;
    struct string_set root_keys;
    VECTOR(struct node) nodes; /* the first is unused */
    VECTOR(struct tally) tallies;
    struct map children;
    struct sites sites;
    struct node_estimate *estimates;
};

/* A comma-separated list that names only the first few. Zero it to start, and free() its text. */
struct short_list {
    char *text;
    size_t count;
};

void short_list_add(struct short_list *list, const char *format, ...) PRINTF_LIKE(2);

/* Folds the run in `directory`. Returns NULL, or a message for
 * free() if it is not a run that can be read. Free the profile in either case. */
char *profile_load(struct profile *profile, const char *directory, enum grouping by);

void profile_free(struct profile *profile);

/* Returns the node of a root, adding it if new. `key` is a thread's or a phase's, and is ignored if there is
 * no grouping. */
uint32_t profile_root(struct profile *profile, uint32_t pass, const char *key, const char *title);

/* Returns a child of `parent`, adding it if new. That moves `nodes` and `tallies`. */
uint32_t profile_child(struct profile *profile, uint32_t parent, uint32_t unit, enum span_kind kind);

void profile_warn(struct profile *profile, const char *format, ...) PRINTF_LIKE(2);

/* Marks the run as incomplete, for the reason that a reader gave. */
void profile_damaged(struct profile *profile, const char *message);

static inline const char *profile_key_name(const struct profile *profile)
{
    return profile->by == BY_THREAD ? "thread" : profile->by == BY_PHASE ? "phase" : NULL;
}

static inline struct tally *profile_tallies(const struct profile *profile, uint32_t node)
{
    return profile->tallies.items + (size_t)node * profile->column_count;
}

static inline struct profile_pass *profile_pass_of(const struct profile *profile, uint32_t node)
{
    return &profile->passes.items[profile->roots.items[profile->nodes.items[node].root].pass];
}

static inline uint32_t profile_enabled_column(const struct profile *profile)
{
    return (uint32_t)profile->metrics.count;
}

static inline uint32_t profile_missed_column(const struct profile *profile)
{
    return (uint32_t)profile->metrics.count + 1;
}

static inline void tally_add_span(struct tally *tally, uint64_t total, uint64_t self, uint64_t once)
{
    tally->min = tally->measured++ ? min_u64(tally->min, total) : total;
    tally->max = max_u64(tally->max, total);
    tally->total += total;
    tally->self += self;
    tally->once += once;
}

void tally_merge(struct tally *into, const struct tally *from);

#endif
