/* The one streaming fold: from a process's records to the sums in its summary. It can stop at the end of any
 * segment and go on later, so the archiver and a report get the same sums. */
#ifndef ERGON_ANALYSIS_FOLD_FOLD_H
#define ERGON_ANALYSIS_FOLD_FOLD_H

#include "analysis/fold/process.h"

enum fold_views {
    FOLD_BY_THREAD = 1,
    FOLD_BY_PHASE = 2,
};

/* Folds each lane up to the segment that `ends` gives for it. With no `ends` it takes all that there is, and
 * ends every thread. A view that is left out is no longer of use. */
void fold_process(struct process *process, const uint32_t *ends, unsigned views);

/* Takes all that there is of each one that has files, on several cores. */
void fold_processes(struct process *processes, size_t count, unsigned views);

/* The sums of a view that has been folded. */
struct sums *fold_sums(const struct process *process, enum fold_views view);

#endif
