/* What the tables of a report share. */
#ifndef ERGON_OUTPUT_REPORT_TABLE_PARTS_H
#define ERGON_OUTPUT_REPORT_TABLE_PARTS_H

#include "analysis/query/spread.h"
#include "base/warnings/warning.h"
#include "output/grid.h"

/* `value` is in the metric's steps. */
void table_value(char text[READABLE_SIZE], const struct metric *metric, double value);

/* Writes a cell: the value, with what its method adds to it or puts in its place. */
void table_mark(char *text, enum method method, const char *value);

/* Appends a 95% margin to a cell, as a percentage of the value. */
void table_add_margin(char *text, double value, double margin);

/* Of the total or the self. A run's interval is of the total, and so holds for the self only if they are one.
 */
void table_add_figure_margin(const struct result *result, char *text, const struct figure *figure,
                             bool of_self);

/* Whether a figure is not missing, but has no meaning. */
static inline bool table_is_blank(const struct result *result, uint32_t row, const struct figure *figure)
{
    return figure->is_absent ||
           (result->rows.items[row].kind == ROW_IDLE && figure->method == METHOD_UNAVAILABLE);
}

static inline bool table_has_async_wall(const struct result *result, uint32_t row)
{
    return result->rows.items[row].kind == ROW_UNIT && !result_figure(result, row, result->wall).is_absent;
}

/* Whether a terminal is spared the metric's column, in which every figure would be 0 or n/a. */
bool table_drops(const struct terminal *terminal, const struct result *result, uint32_t metric);

/* The command that printed the table, less --top and --format, for free(). */
char *table_command(const struct result *result);

/* In one line, after `prefix` and a colon unless that is NULL. */
void table_print_command(const struct terminal *terminal, const char *prefix, const struct run_facts *facts);

/* For free(); NULL if the query has none. */
char *table_describe_window(const struct query *query);

void table_print_header(const struct terminal *terminal, const struct result *result);

/* Names the events whose [all] lacks a part of the command. */
void table_print_coverage(const struct terminal *terminal, const struct result *result);

void table_print_legend(const struct terminal *terminal, const struct result *result, const bool *dropped);

/* The lines of one group of a table by code, and what its figures come from. */
void table_print_code(const struct terminal *terminal, const struct result *result,
                      const struct result_line *lines, size_t count);
void table_print_samples(const struct terminal *terminal, const struct result *result);

void table_print_spreads(const struct terminal *terminal, const struct spreads *spreads);
void table_print_spans(const struct terminal *terminal, const struct result *result);
void table_print_telemetry(const struct terminal *terminal, const struct run_facts *facts);

#endif
