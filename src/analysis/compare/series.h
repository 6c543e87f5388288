/* Repeats of one thing, reduced to each unit's means: a bench, a directory of runs, or a single run. */
#ifndef ERGON_ANALYSIS_COMPARE_SERIES_H
#define ERGON_ANALYSIS_COMPARE_SERIES_H

#include "analysis/compare/single_run.h"
#include "analysis/compare/statistics.h"
#include "format/read/bench.h"

/* One metric of one unit. A run without the unit counts as 0; one that did not measure it does not count. */
struct series_cell {
    struct moments total;
    struct moments self;
    struct logarithms total_logs; /* in the metric's own units, not its steps */
    struct logarithms self_logs;
    double measured; /* summed over the runs */
    enum method method;
    bool lacks_extremes;
    uint64_t min; /* of one span, in any run */
    uint64_t max;
    struct single_run_noise lone; /* from the last run that measured it */
};

struct series_unit {
    const char *label;
    enum row_kind kind;
    bool is_async;                    /* in some run, or a kernel */
    uint64_t runs;                    /* that have it */
    double calls;                     /* summed over them */
    VECTOR(struct series_cell) cells; /* by column */
    struct series_cell wall;
    /* From series_load_threads(), summed over the runs. */
    double threads;
    double busiest_ns;       /* on the thread that spent the longest in it */
    bool is_inside_assisted; /* in some run, as a region's barrier is */
};

/* What should be alike in runs that are compared. */
enum trait {
    CONDITION_MACHINE,
    CONDITION_HOST,
    CONDITION_COMMAND,
    CONDITION_RANKS,
    CONDITION_SCOPE,
    CONDITION_ENDING,
    CONDITION_COUNT,
};

/* Zero it to start. */
struct series {
    char *directory;
    bool by_path;
    struct run_list list;
    struct profile about; /* the first run, with the metrics and warnings of all */
    uint64_t runs;
    uint64_t runs_measuring[METRIC_WALL + 1];
    uint64_t last_measuring[METRIC_WALL + 1]; /* the number of that run, from 1 */
    struct moments wall_ns;
    uint64_t threads; /* summed over the runs */
    struct string_set labels;
    VECTOR(struct series_unit) units; /* in the order of `labels` */
    struct string_set traits[CONDITION_COUNT];
};

/* Holds two runs at most at a time. Returns NULL, or a message for free(). Free the series either way.
 * The caller ends the progress line. */
char *series_load(struct series *series, const char *directory, bool by_path);

/* Reads the runs again, to see how each unit's total or self time was spread over threads. Returns as above.
 */
char *series_load_threads(struct series *series, bool of_self);

/* What series_load() is made of. Count a run in `runs`, then add each of its units and their figures. */
struct series_unit *series_add_unit(struct series *series, const char *label, enum row_kind kind,
                                    uint64_t calls);
struct series_cell *series_add_figure(struct series *series, struct series_unit *unit, uint32_t metric,
                                      const struct figure *figure);

/* `unit` is NULL for one that no run has. The counts are 0 where nothing is known. */
struct series_cell series_cell(const struct series *series, const struct series_unit *unit, uint32_t metric);

/* As rows_has_metric(). `unit` may be NULL. */
static inline bool series_has_metric(const struct series_unit *unit, uint32_t metric)
{
    return unit && (metric != METRIC_WALL || unit->kind == ROW_ALL || unit->wall.method);
}

/* Returns NULL if no run has it. */
const struct series_unit *series_find(const struct series *series, const char *label);

/* The mean of a run. */
static inline double series_calls(const struct series *series, const struct series_unit *unit)
{
    return unit ? unit->calls / (double)series->runs : 0;
}

void series_free(struct series *series);

#endif
