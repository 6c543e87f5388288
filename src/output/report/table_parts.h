/* What the tables of a report share. */
#ifndef ERGON_OUTPUT_REPORT_TABLE_PARTS_H
#define ERGON_OUTPUT_REPORT_TABLE_PARTS_H

#include "analysis/query/aggregation.h"
#include "analysis/query/breakdown.h"
#include "output/grid.h"

void table_value(char text[READABLE_SIZE], const struct metric *metric, double value);

/* Writes a cell: the value, with what its method adds to it or puts in its place. */
void table_mark(char *text, enum method method, const char *value);

/* Of percentages. A device's idle time is not left out, or one that does little would look busy. */
static inline bool table_leaves_out(const struct rows *rows, uint32_t row)
{
    return rows->rows.items[row].kind == ROW_IDLE && rows->profile->by != BY_DEVICE;
}

/* Where a figure is not missing, but has no meaning. NO_METRIC stands for a ratio. */
static inline bool table_is_blank(const struct rows *rows, uint32_t row, uint32_t metric)
{
    return !rows_has_metric(rows, row, metric) ||
           (rows->rows.items[row].kind == ROW_IDLE &&
            (metric == NO_METRIC || rows_figure(rows, row, metric).method == METHOD_UNAVAILABLE));
}

static inline bool table_has_async_wall(const struct rows *rows, uint32_t row)
{
    return rows->rows.items[row].kind == ROW_UNIT && rows_has_metric(rows, row, METRIC_WALL);
}

void table_print_header(const struct terminal *terminal, const struct profile *profile);

/* Names the events whose [all] lacks a part of the command. */
void table_print_coverage(const struct terminal *terminal, const struct profile *profile);

void table_print_legend(const struct terminal *terminal, const struct view *view);
void table_print_cut(const struct terminal *terminal, uint64_t rows_cut, const char *directory);
void table_print_spreads(const struct terminal *terminal, const struct breakdown *breakdown);
void table_print_telemetry(const struct terminal *terminal, const struct profile *profile);

#endif
