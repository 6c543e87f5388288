/* One event over stretches that are alike, of which only some were counted. See docs/rotation.md. */
#ifndef ERGON_ANALYSIS_SAMPLE_H
#define ERGON_ANALYSIS_SAMPLE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

/* Less wall time than this could be one preemption, and says nothing of the work done. */
#define SAMPLE_PREEMPTION_NS (20 * NS_PER_MS)

/* Zero it to start. Every field but the open cluster is a sum or a maximum, so samples merge. */
struct sample {
    uint64_t stretches;
    uint64_t time_ns;
    uint64_t measured;
    uint64_t measured_time_ns;
    uint64_t sum;
    /* The longest of each, in the time that tells best how much work it was. */
    uint64_t longest_measured_ns;
    uint64_t longest_unmeasured_ns;

    /* Of the measured stretches alone: the kernel may keep one group waiting much longer than another. */
    uint64_t enabled_ns;
    uint64_t missed_ns;

    /* Stretches counted under one draw are not independent, so they are one cluster, of m stretches with
     * the count y. These are the sums over clusters of y^i * m^j. */
    uint64_t clusters;
    double yy, ym, mm;
    double yyy, yym, ymm, mmm;

    uint64_t open_draw;
    uint64_t open_measured;
    uint64_t open_sum;
};

/* How far the true mean of a stretch may lie from the measured mean, at 95%. */
struct margin {
    double below;
    double above;
    bool heavy_tail; /* a few clusters dominate, so the margin itself is in doubt */
};

/* `draw` tells draws apart. A cluster lasts for at least `interval` stretches, if it is not interrupted. */
void sample_add_measured(struct sample *sample, uint64_t count, uint64_t time_ns, uint64_t draw,
                         uint32_t interval);
void sample_add_unmeasured(struct sample *sample, uint64_t time_ns);

/* Closes the open cluster. The functions below need that. */
void sample_finish(struct sample *sample);

void sample_merge(struct sample *into, const struct sample *from);

/* Returns false if there are too few measurements for a margin. */
bool sample_margin(const struct sample *sample, struct margin *margin);

/* Whether one stretch that was not counted did far more work than any that was. */
bool sample_missed_outlier(const struct sample *sample);

/* Whether the stretches that were counted took a very different time from those that were not. */
bool sample_is_unrepresentative(const struct sample *sample);

#endif
