/* One metric of one row, with the method by which it is known. */
#ifndef ERGON_ANALYSIS_QUERY_FIGURE_H
#define ERGON_ANALYSIS_QUERY_FIGURE_H

#include "analysis/query/rows.h"

/* The same row in the first pass that measured a metric. */
uint32_t rows_measuring(const struct rows *rows, uint32_t row, uint32_t metric);

/* Takes it from that pass. `metric` is a column or METRIC_WALL. */
struct figure rows_figure(const struct rows *rows, uint32_t row, uint32_t metric);

#endif
