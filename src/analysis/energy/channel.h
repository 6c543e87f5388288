/* One channel of one node, as a report gives it. */
#ifndef ERGON_ANALYSIS_ENERGY_CHANNEL_H
#define ERGON_ANALYSIS_ENERGY_CHANNEL_H

#include "format/archive/ledger.h"

/* A level has the same unit for both. */
extern const struct quantity_unit {
    const char *of_total;
    const char *of_mean;
    double per_stored;
} quantity_units[QUANTITY_COUNT];

struct telemetry {
    const char *node;
    const char *sensor;
    const char *part;
    const char *name;
    const char *uuid;
    const char *model;
    enum quantity quantity;
    bool in_total;
    double seconds;
    double total; /* of a counter, whose other figures are a second */
    double mean;
    double min;
    double max;
    struct fit_quality fit;
};

/* Each is NaN where it is not known. */
struct fit_figures {
    double r_squared;
    double error; /* of an interval's power, as a share of the mean */
    double idle_w;
    double by_time; /* the share of the units' energy */
};

struct fit_figures fit_figures(const struct telemetry *channel);

/* Adds the same channel of another node. Means, extremes and the fit stay those of one node. */
void telemetry_merge(struct telemetry *into, const struct telemetry *from);

#endif
