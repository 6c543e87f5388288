/* What threads did outside their spans and assists, from which their idle time is found. */
#ifndef ERGON_ANALYSIS_FOLD_OUTSIDE_H
#define ERGON_ANALYSIS_FOLD_OUTSIDE_H

#include "analysis/fold/process.h"

struct outside {
    uint64_t *counts; /* by column of threads; above INT64_MAX if the spans have more than the thread */
    bool assists;
    bool times_assists; /* the archives of the first release did not */
    bool has_spans;     /* of its own, and not inside assists */
};

/* Returns one for each root, for free(). Those of the main thread, which is never idle, and of devices are
 * zero. */
struct outside *outside_by_root(const struct process *process, const struct sums *sums,
                                uint32_t thread_width);

/* Whether a root has that column for its thread alone, and for all of the thread's life. */
bool outside_has_column(const struct sums *sums, const struct sums_root *root, uint32_t column);

#endif
