/* Whether any process that could still write to a run is alive. */
#ifndef ERGON_NODE_SURVIVORS_H
#define ERGON_NODE_SURVIVORS_H

#include <sys/types.h>

#include "events/plan.h"

struct survivors {
    const struct plan *plan; /* whose presence the caller holds */
    const char *output;      /* under ERGON=1: the ERGON_OUTPUT by which other programs join; or NULL */
    uint64_t since_ticks;    /* none of them started earlier */
    pid_t last_found;
};

/* When the process started, in the ticks of /proc; or 0. */
uint64_t survivors_start_of(pid_t pid);

bool survivors_exist(struct survivors *survivors);

#endif
