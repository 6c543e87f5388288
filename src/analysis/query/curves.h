/* A run's telemetry over time: each channel of all nodes together, and in a small job of each node too. */
#ifndef ERGON_ANALYSIS_QUERY_CURVES_H
#define ERGON_ANALYSIS_QUERY_CURVES_H

#include "analysis/query/result.h"

#define PLOT_POINTS 400

/* What was measured in one step. A point with no weight is a gap. */
struct point {
    double weight_ns;
    double sum;
    double min;
    double max;
};

/* Values over time, as points that widen as time goes on. Zero it to start. */
struct plot {
    uint32_t step_bits; /* a step is 2^this nanoseconds */
    struct point points[PLOT_POINTS];
};

/* Says that the value held from one time to another. */
void plot_add(struct plot *plot, uint64_t from_ns, uint64_t to_ns, double value);

/* Merges points until the steps are at least that long. */
void plot_widen(struct plot *plot, uint32_t step_bits);

struct curve {
    struct telemetry whole; /* with no node if it is of all */
    uint32_t nodes;
    struct plot plot;
};

struct curves {
    VECTOR(struct curve) curves; /* all with the same step; power comes first */
    size_t channels;             /* with those that there was no room for */
    bool has_dropped;            /* readings, for --max-size */
    bool has_damage;
};

/* Reads the run's readings again. The curves point into the facts; free() their items. */
void curves_load(struct curves *curves, const struct run_facts *facts);

#endif
