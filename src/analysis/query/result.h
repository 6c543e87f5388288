/* The result table: what a query gives, and all that an output sees.
 *
 * It has a row for each unit or path in each group, and a column for each metric. Its cells are worked out
 * when they are asked for, so a table of which few rows are shown costs little. */
#ifndef ERGON_ANALYSIS_QUERY_RESULT_H
#define ERGON_ANALYSIS_QUERY_RESULT_H

#include "analysis/load/dimensions.h"
#include "analysis/load/facts.h"
#include "format/archive/histogram.h"

enum method {
    METHOD_UNAVAILABLE,
    METHOD_EXACT,
    METHOD_DERIVED,
    METHOD_ESTIMATED,
    METHOD_MODELLED,
    METHOD_SAMPLED,
    METHOD_COUNT,
};

/* One cell. Values are in steps of 10^-decimals of the metric's unit. */
struct figure {
    enum method method;
    uint32_t decimals; /* a mean of several runs has this many more than its metric, and so have its calls */
    bool is_absent;    /* the row has no such metric, as most have no wall time */
    bool has_self;
    bool has_extremes;
    bool has_interval;
    bool doubtful; /* the interval is not to be trusted */
    bool has_self_margin;
    uint64_t calls; /* in the pass that measured it */
    uint64_t measured;
    uint64_t total;
    uint64_t self;
    uint64_t min;
    uint64_t max;
    uint64_t low; /* the 95% interval of the total */
    uint64_t high;
    uint64_t self_margin;
};

enum __attribute__((packed)) row_kind {
    ROW_UNIT,
    ROW_OUTSIDE,
    ROW_IDLE, /* only where there is any */
    ROW_ALL,
};

enum __attribute__((packed)) row_state {
    SPANS_ENDED,
    SPANS_OPEN,
    SPANS_PARTIAL,
};

#define NO_ROW UINT32_MAX

/* One unit of a path; or by code, one function or line. Step 0 is the empty path. */
struct path_step {
    const char *unit;
    uint32_t caller;
    uint32_t depth;
    const char *within; /* of code: its library, or a line's function */
};

struct result_row {
    enum row_kind kind;
    enum row_state state;
    uint32_t group;
    uint32_t step;           /* the last of its path; by unit, only that step's unit counts */
    uint32_t parent;         /* by path: the row of the nearest caller that has one, or NO_ROW */
    uint32_t source;         /* the table's source knows the row by this */
    bool is_inside_assisted; /* it runs directly inside a unit that other threads assist, as a barrier does */
    uint64_t calls;
    uint64_t async_calls; /* these three are among the calls */
    uint64_t device_calls;
    uint64_t filtered_calls;
    uint64_t async_ns;  /* of async spans and dispatches: among the total time, and not in the self time */
    uint64_t waited_ns; /* of code: the time blocked in it, or in the C library on its behalf */
    struct histogram durations; /* borrowed; it may be empty */
};

/* The rows that have the same key in each dimension. */
struct result_group {
    const char *keys[DIMENSIONS_MAX];   /* NULL in a comparison's group for the whole command */
    const char *titles[DIMENSIONS_MAX]; /* by code: what people are told besides each key, or NULL */
    const char *heading;                /* the keys and their titles, for people */
    uint32_t all;                       /* these three may be NO_ROW */
    uint32_t outside;
    uint32_t idle;
    uint32_t spans_step; /* by code and unit or path: the last step of that; 0 outside every span */
};

/* A row that is shown. */
struct result_line {
    uint32_t row;
    uint32_t indent; /* in a tree */
};

/* A line of a query for the slowest spans. */
struct single_span {
    uint32_t row;
    uint64_t start_ns; /* from the start of the command */
    uint64_t time_ns;
};

struct ratio {
    char *name;
    bool is_rate; /* a share of its denominator, best shown as a percentage */
    uint32_t numerator;
    uint32_t denominator;
};

typedef VECTOR(struct ratio) ratio_list;

struct result;

typedef void part_visitor(void *context, const struct result *part);

/* What the cells come from: a run, the means of several, or the change between two looks at one. All but
 * `figure` may be NULL. */
struct result_source {
    struct figure (*figure)(const struct result *result, uint32_t row, uint32_t metric);
    enum method (*ratio)(const struct result *result, uint32_t row, const struct ratio *ratio, bool of_self,
                         double *value);
    void (*each_part)(const struct result *result, part_visitor *visit, void *context);
    void (*free)(void *state);
};

/* Zero it to start. */
struct result {
    struct query query;
    struct run_facts facts; /* borrowed from the source */
    struct string_set warnings;
    VECTOR(struct metric) metrics; /* time is the first */
    uint32_t wall;                 /* which of them is wall time */
    ratio_list ratios;

    /* The query's. If the table is in parts, it lacks the dimensions that divide a job. */
    struct grouping by;
    VECTOR(struct result_group) groups;
    VECTOR(struct path_step) steps;
    VECTOR(struct result_row) rows;
    VECTOR(struct single_span) spans; /* the slowest first */

    /* From result_arrange(). The lines of a group stand together, and end with ergon's own rows. */
    VECTOR(struct result_line) lines;
    uint64_t rows_cut; /* by `top` */
    uint32_t sort_metric;
    bool sorts_by_percentile;

    const struct result *hot_code; /* for a table to show below its units; or NULL */

    const struct result_source *source;
    void *state; /* the source's */

    /* For result_take_row(). */
    struct string_set texts;
    struct string_set group_index;
    struct map step_index;
    struct map row_index;
    struct step_matches {
        uint64_t table_id;      /* of the table that was last matched with this one */
        VECTOR(uint32_t) steps; /* by that table's: this one's, or 0 if it was not looked for */
        bool has_misses;
    } * step_matches;
    uint64_t id; /* no other table that has rows has had it */
};

void result_free(struct result *result);

static inline struct figure result_figure(const struct result *result, uint32_t row, uint32_t metric)
{
    return result->source->figure(result, row, metric);
}

/* One of a figure's numbers, without the decimals that only a mean of runs has. */
double figure_real(const struct figure *figure, uint64_t number);

const char *method_name(enum method method);

/* Gives the ratio of a row's totals, or of its selves. Returns its method, which is METHOD_UNAVAILABLE unless
 * both events cover the same calls. */
static inline enum method result_ratio(const struct result *result, uint32_t row, const struct ratio *ratio,
                                       bool of_self, double *value)
{
    return result->source->ratio(result, row, ratio, of_self, value);
}

#define PERCENTILE_COUNT 3

extern const struct percentile {
    const char *name;
    uint32_t percent;
} percentiles[PERCENTILE_COUNT];

/* Of the time of a row's spans. `which` is an index into `percentiles`. Returns false if it is not known. */
bool result_percentile(const struct result *result, uint32_t row, size_t which, uint64_t *time_ns);

/* The share of its group's time that a row's total or self is. Returns false if it has none. */
bool result_share(const struct result *result, uint32_t row, bool of_self, double *share);

static inline bool result_is_by_path(const struct result *result)
{
    return result->by.divisions & BY_PATH;
}

static inline bool result_is_by_code(const struct result *result)
{
    return result->by.divisions & BY_CODE;
}

static inline const struct result_group *result_group_of(const struct result *result, uint32_t row)
{
    return &result->groups.items[result->rows.items[row].group];
}

/* It is NULL if the table is not by that dimension. */
const char *result_key(const struct result *result, uint32_t group, const struct dimension *dimension);

/* Of a row of ROW_UNIT, as the program named it. */
static inline const char *result_unit(const struct result *result, uint32_t row)
{
    return result->steps.items[result->rows.items[row].step].unit;
}

/* Returns, for free(), the row's unit, or if `whole_path` and the table is by path, its path. A backslash
 * goes before what would otherwise be misread, so no two rows of a group get the same name. */
char *result_name(const struct result *result, uint32_t row, bool whole_path);

/* The same for units, innermost first. */
char *path_name(const char *const *units, size_t count, bool whole_path, enum row_state state);

/* The same after its group's keys, as in "0, stw: sweep"; and the heading of such names, as in "rank, phase:
 * unit". */
char *result_full_name(const struct result *result, uint32_t row);
char *result_full_heading(const struct result *result);

/* Returns, for free(), any name after a group's keys. */
char *result_after_keys(const struct result *result, uint32_t group, const char *name);

/* What follows the name of such spans, as " [open]" does; or "". */
const char *row_state_suffix(enum row_state state);

/* Returns the number of metrics if it has none of that name. */
uint32_t result_find_metric(const struct result *result, const char *name);

/* Whether a row passes the query's filters. */
bool result_keeps(const struct result *result, uint32_t row);

/* Sorts and filters the rows into `lines`. Returns NULL, or a message for free() if the sort key is bad. */
char *result_arrange(struct result *result);

/* A job by rank or node is too large to hold, so its table is of the whole job, and has parts of a few hosts
 * each with the query's own grouping. Each visit reads the run again. Any other table is its own one part. */
void result_each_part(const struct result *result, part_visitor *visit, void *context);

static inline bool result_is_in_parts(const struct result *result)
{
    return result->by.count < result->query.by.count;
}

/* For a table that gathers the rows of others. Each returns the index of the like row or metric. */

uint32_t result_take_row(struct result *result, const struct result *from, const struct result_row *like);
uint32_t result_take_metric(struct result *result, const struct metric *metric);

/* These add nothing, and return NO_ROW or the number of metrics. Groups are matched by the dimensions of
 * `result`. */
uint32_t result_find_row(const struct result *result, const struct result *from,
                         const struct result_row *like);
uint32_t result_find_like_metric(const struct result *result, const struct metric *metric);

/* For a source. The group has no keys yet; the row is added as it is, and its index returned. */
struct result_group *result_add_group(struct result *result, const char *heading);
uint32_t result_add_row(struct result *result, struct result_row row);

#endif
