/* Whether any process that could still write to a run is alive. */
#ifndef ERGON_NODE_SURVIVORS_H
#define ERGON_NODE_SURVIVORS_H

#include <sys/types.h>

#include "events/plan.h"

struct survivors {
    const struct plan *plan; /* whose presence the caller holds */
    const char *output;      /* under ERGON=1: the ERGON_OUTPUT by which other programs join; or NULL */
    pid_t first;             /* none of them started before this process, */
    uint64_t since_ticks;    /* which /proc says started then; 0 if it does not say */
    pid_t last_found;
};

struct survivors survivors_of(const struct plan *plan, const char *output, pid_t first);

bool survivors_exist(struct survivors *survivors);

#endif
