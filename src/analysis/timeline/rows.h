/* Puts intervals, given in the order of their starts, on the lowest row that is free. */
#ifndef ERGON_ANALYSIS_TIMELINE_ROWS_H
#define ERGON_ANALYSIS_TIMELINE_ROWS_H

#include <stddef.h>
#include <stdint.h>

/* Zero it to start, and free() its tree. */
struct row_ends {
    uint64_t *tree; /* from 1, each the least of its two children; the leaves are the rows' ends */
    size_t width;
};

size_t row_ends_place(struct row_ends *ends, uint64_t start_ns, uint64_t end_ns);

#endif
