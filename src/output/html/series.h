/* Values over time, as a fixed number of points that widen as time goes on. */
#ifndef ERGON_OUTPUT_HTML_SERIES_H
#define ERGON_OUTPUT_HTML_SERIES_H

#include <stdint.h>

#define SERIES_POINTS 400

/* What was measured in one step. A point with no weight is a gap. */
struct point {
    double weight_ns;
    double sum;
    double min;
    double max;
};

/* Zero it to start. */
struct series {
    uint32_t step_bits; /* a step is 2^this nanoseconds */
    struct point points[SERIES_POINTS];
};

/* Says that the value held from one time to another. */
void series_add(struct series *series, uint64_t from_ns, uint64_t to_ns, double value);

/* Merges points until the steps are at least that long. */
void series_widen(struct series *series, uint32_t step_bits);

#endif
