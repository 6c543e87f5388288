/* Totals of rotated events, added up from the sites of a profile. See docs/rotation.md. */
#ifndef ERGON_ANALYSIS_ESTIMATE_ESTIMATE_H
#define ERGON_ANALYSIS_ESTIMATE_ESTIMATE_H

#include "analysis/load/profile.h"

/* Every field is a sum, so the estimates of two parts add up to that of the whole. */
struct estimate {
    double value;
    double counted; /* the part of `value` that was really counted */
    double below;   /* margins; adding them allows for parts whose errors go together */
    double above;
    double time_ns;
    double unknown_ns;  /* of stretches that `value` leaves out, because none like them was counted */
    double thin_ns;     /* of stretches with too few measurements for a margin */
    double doubtful_ns; /* of stretches whose margin is not to be trusted */
    double enabled_ns;  /* of the event's own group, scaled up as `value` is */
    double missed_ns;
};

/* A unit's row may use what was learnt of the unit at all of its paths. A path's row may not. */
enum estimate_view {
    ESTIMATE_FOR_PATH,
    ESTIMATE_FOR_UNIT,
    ESTIMATE_VIEW_COUNT,
};

struct node_estimate {
    struct estimate self[ESTIMATE_VIEW_COUNT];
    struct estimate children;
};

/* Fills in `profile->estimates`. */
void estimates_build(struct profile *profile);

const struct node_estimate *estimates_of(const struct profile *profile, uint32_t node, uint32_t column);

void estimate_add(struct estimate *into, const struct estimate *from, double weight);

/* Gives the value, with unknown stretches taken to cost as much a second as the others. Returns false if
 * they take most of the time. */
bool estimate_value(const struct estimate *estimate, double *value);

/* Gives the 95% interval. Returns false if too much of the estimate rests on too few measurements. */
bool estimate_interval(const struct estimate *estimate, double *low, double *high);

/* Whether unknown stretches are more than a negligible part. */
bool estimate_has_guesses(const struct estimate *estimate);

bool estimate_is_doubtful(const struct estimate *estimate);

#endif
