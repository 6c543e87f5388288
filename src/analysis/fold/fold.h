/* The one streaming fold: from a process's records to the sums in its summary. It can stop at the end of any
 * segment and go on later, so the archiver and a report get the same sums. */
#ifndef ERGON_ANALYSIS_FOLD_FOLD_H
#define ERGON_ANALYSIS_FOLD_FOLD_H

#include "analysis/fold/process.h"

/* What a reader wants of a run. All zero asks for the whole run's sums. */
struct fold_request {
    bool by_phase;          /* a span that crosses phases is cut into a part for each */
    bool by_thread;         /* otherwise threads that have ended may be merged */
    struct interval window; /* ns on the wall clock; all zero for the whole run */
    uint32_t slowest;       /* how many of each unit's slowest spans, under each root */
    bool joins_samples;
};

/* For the archiver. Folds each lane up to the segment that `ends` gives for it, by thread and by phase. With
 * no `ends` it takes all that there is, and ends every thread. */
void fold_process(struct process *process, const uint32_t *ends);

/* Takes all that there is of each, within its `window`, on several cores, and sets its `sums`. Those that go
 * on from the archiver's have no more of the slowest spans than it kept. */
void fold_processes(struct process *processes, size_t count, const struct fold_request *request);

/* Adds the slowest spans of another fold of some of the same records to the process's `sums`. */
void fold_add_slowest(struct process *process, const struct sums *from, bool by_phase);

/* Whether this kind of mistake is made with a unit. */
bool misuse_has_unit(enum misuse misuse);

void misuses_add(struct misuses *misuses, enum misuse misuse, uint32_t unit, uint64_t times);

/* Turns the counts into warnings, and frees them. Their units are numbers in `names`. */
void misuses_report(struct misuses *misuses, const struct string_set *names, struct string_set *warnings);

#endif
