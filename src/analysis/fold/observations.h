/* Gathers observations, and gives their margins. See docs/rotation.md. */
#ifndef ERGON_ANALYSIS_FOLD_OBSERVATIONS_H
#define ERGON_ANALYSIS_FOLD_OBSERVATIONS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"
#include "format/archive/tree.h"

/* Less wall time than this could be one preemption, and says nothing of the work done. */
#define PREEMPTION_NS (20 * NS_PER_MS)

/* How far the true mean of a stretch may lie from the measured mean, at 95%. */
struct margin {
    double below;
    double above;
    bool heavy_tail; /* a few clusters dominate, so the margin itself is in doubt */
};

/* `draw` tells draws apart. A cluster lasts for at least `interval` stretches, if it is not interrupted. */
void observations_add_measured(struct observations *seen, uint64_t stretches, uint64_t count,
                               uint64_t time_ns, uint64_t draw, uint32_t interval);
void observations_add_unmeasured(struct observations *seen, uint64_t stretches, uint64_t time_ns);

/* Closes the open cluster. The functions below need that. */
void observations_finish(struct observations *seen);

void observations_merge(struct observations *into, const struct observations *from);

/* Returns false if there are too few measurements for a margin. */
bool observations_margin(const struct observations *seen, struct margin *margin);

/* Whether one stretch that was not counted did far more work than any that was. */
bool observations_missed_outlier(const struct observations *seen);

/* Whether the stretches that were counted took a very different time from those that were not. */
bool observations_is_unrepresentative(const struct observations *seen);

#endif
