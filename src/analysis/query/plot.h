/* Values over time, as a fixed number of points that widen as time goes on. */
#ifndef ERGON_ANALYSIS_QUERY_PLOT_H
#define ERGON_ANALYSIS_QUERY_PLOT_H

#include <stdint.h>

#define PLOT_POINTS 400

/* What was measured in one step. A point with no weight is a gap. */
struct point {
    double weight_ns;
    double sum;
    double min;
    double max;
};

/* Zero it to start. */
struct plot {
    uint32_t step_bits; /* a step is 2^this nanoseconds */
    struct point points[PLOT_POINTS];
};

/* Says that the value held from one time to another. */
void plot_add(struct plot *plot, uint64_t from_ns, uint64_t to_ns, double value);

/* Merges points until the steps are at least that long. */
void plot_widen(struct plot *plot, uint32_t step_bits);

#endif
