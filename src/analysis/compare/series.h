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
    struct single_run_noise noise; /* from the last run that measured it */
};

/* What is known of a row of the table, beyond what that holds. */
struct series_unit {
    uint64_t runs;                    /* that have it */
    VECTOR(struct series_cell) cells; /* by metric */
    /* From series_load_threads(), summed over the runs. */
    double threads;
    double busiest_ns; /* on the thread that spent the longest in it */
};

/* What should be alike in runs that are compared. */
enum condition {
    CONDITION_MACHINE,
    CONDITION_HOST,
    CONDITION_COMMAND,
    CONDITION_RANKS,
    CONDITION_SCOPE,
    CONDITION_ENDING,
    CONDITION_COUNT,
};

struct series_metric {
    uint64_t runs;     /* that measured it */
    uint64_t last_run; /* of those, from 1 */
};

/* Zero it to start, and do not move it. */
struct series {
    /* Its figures are the means of a run. A row's calls are summed over the runs. */
    struct result table;
    VECTOR(struct series_unit) units;     /* by row */
    VECTOR(struct series_metric) metrics; /* as the table's */
    uint64_t runs;
    struct moments wall_ns;
    uint64_t threads; /* summed over the runs */
    struct string_set conditions[CONDITION_COUNT];
    char *directory;
    struct run_list list;
    struct result first; /* the first run, whose facts the table borrows */
};

/* Holds two runs at most at a time. `with_whole` adds a group for the whole command, if the query has others.
 * Returns NULL, or a message for free(). Free the series either way. The caller ends the progress line. */
char *series_load(struct series *series, const char *directory, const struct query *query, bool with_whole);

/* Reads the runs again, to see how each unit's total or self time was spread over threads. Returns as above.
 */
char *series_load_threads(struct series *series, bool of_self);

/* What series_load() does with each run. */
void series_add_run(struct series *series, const struct result *run);

/* `row` is NO_ROW for one that no run has, and `metric` may be NO_COLUMN. Counts are 0 where nothing is
 * known. */
struct series_cell series_cell(const struct series *series, uint32_t row, uint32_t metric);

#define NO_COLUMN UINT32_MAX

/* The mean of a run. */
static inline double series_calls(const struct series *series, uint32_t row)
{
    return row == NO_ROW ? 0 : (double)series->table.rows.items[row].calls / (double)series->runs;
}

void series_free(struct series *series);

/* For the warnings that runs were not made alike. */
void conditions_add(struct series *series, const struct run_facts *facts);
void conditions_warn_within(struct series *series);
void conditions_warn_between(const struct series *base, const struct series *newer,
                             struct string_set *warnings);

#endif
