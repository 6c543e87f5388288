/* A run's telemetry over time: each channel of all nodes together, and in a small job of each node too. */
#ifndef ERGON_ANALYSIS_QUERY_CURVES_H
#define ERGON_ANALYSIS_QUERY_CURVES_H

#include "analysis/query/plot.h"
#include "analysis/query/result.h"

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
    /* Of the hosts, noted on the way. */
    struct string_set architectures;
    struct string_set devices;
};

/* Reads the run's readings again. The curves point into the facts. */
void curves_load(struct curves *curves, const struct run_facts *facts);
void curves_free(struct curves *curves);

#endif
