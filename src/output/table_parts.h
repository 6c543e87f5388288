/* What the tables of a report share. */
#ifndef ERGON_OUTPUT_TABLE_PARTS_H
#define ERGON_OUTPUT_TABLE_PARTS_H

#include "analysis/breakdown.h"
#include "output/grid.h"

void table_value(char text[READABLE_SIZE], const struct metric *metric, double value);

/* Writes a cell: the value, with what its method adds to it or puts in its place. */
void table_mark(char *text, enum method method, const char *value);

void table_print_cut(const struct terminal *terminal, uint64_t rows_cut, const char *directory);
void table_print_spreads(const struct terminal *terminal, const struct breakdown *breakdown);
void table_print_telemetry(const struct terminal *terminal, const struct profile *profile);

#endif
