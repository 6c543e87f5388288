/* A profile's stack samples, added up into the rows of a table by function or line. */
#ifndef ERGON_ANALYSIS_QUERY_CODE_ROWS_H
#define ERGON_ANALYSIS_QUERY_CODE_ROWS_H

#include "analysis/load/profile.h"
#include "analysis/query/result.h"

struct code_row {
    struct sample_tally self[SAMPLED_METRIC_COUNT];
    struct sample_tally total[SAMPLED_METRIC_COUNT];
    uint64_t unplaced_ns;                  /* in that total */
    const struct sample_entry *last_entry; /* so that recursion counts once */
    const struct wall_time *wall;          /* of a row that stands for all of a root */
};

/* Zero it to start, and free() its items. */
struct code_rows {
    const struct profile *profile;
    VECTOR(struct code_row) rows; /* as the table's */
};

/* Gives a table, which has its `by`, its metrics, groups and rows. */
void code_rows_build(struct code_rows *code, const struct profile *profile, struct result *result);

struct figure code_rows_figure(const struct code_rows *code, uint32_t row, uint32_t metric);

struct metric sampled_metric(enum sampled_metric which);

void code_row_add(struct code_row *sums, const struct sample_entry *entry, bool is_self);

#endif
