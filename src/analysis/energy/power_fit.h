/* Fits a power to each unit, and to idling, across a window's intervals. See docs/energy.md. */
#ifndef ERGON_ANALYSIS_ENERGY_POWER_FIT_H
#define ERGON_ANALYSIS_ENERGY_POWER_FIT_H

#include <stdbool.h>

#include "analysis/energy/least_squares.h"

#define FIT_UNITS_MAX (UNKNOWNS_MAX - 1)

struct fit_interval {
    double seconds;
    double joules;
    double busy_s[FIT_UNITS_MAX]; /* of each unit, over all threads */
};

struct power_fit {
    size_t unit_count;
    double watts[FIT_UNITS_MAX];
    bool is_separate[FIT_UNITS_MAX]; /* otherwise it has the power of others, which is a share by time */
    /* A base is drawn all the time, and the units' powers come on top. If the data cannot tell it from them,
     * idling is only the time in which nothing runs. */
    bool idle_is_base;
    double idle_w;
};

void power_fit(struct power_fit *fit, const struct fit_interval *intervals, size_t count, size_t unit_count);

/* The energy that the fit expects. */
double power_fit_joules(const struct power_fit *fit, const struct fit_interval *interval);

#endif
