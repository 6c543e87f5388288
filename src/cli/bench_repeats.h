/* Records a bench: each repeat as a run of its own, then the summary. */
#ifndef ERGON_CLI_BENCH_REPEATS_H
#define ERGON_CLI_BENCH_REPEATS_H

#include "launch/passes.h"

struct repeats {
    uint64_t warmups;
    uint64_t runs;
};

/* `repeats` is a struct repeats. Returns 0 or EXIT_ERROR, or raises the signal that interrupted it. */
int repeats_record(struct passes *passes, char **command, void *repeats);

#endif
