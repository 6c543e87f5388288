/* Whether any process that could still write to a run is alive. */
#ifndef ERGON_NODE_DAEMON_LIVE_WRITERS_H
#define ERGON_NODE_DAEMON_LIVE_WRITERS_H

#include <sys/types.h>

#include "plan/plan.h"

struct live_writers {
    const struct plan *plan; /* the caller is in its process count */
    const char *output;      /* under ERGON=1: the ERGON_OUTPUT by which other programs join; or NULL */
    pid_t first;             /* none of them started before this process, */
    uint64_t since_ticks;    /* which /proc says started then; 0 if it does not say */
    pid_t last_found;
};

struct live_writers live_writers_of(const struct plan *plan, const char *output, pid_t first);

bool live_writers_exist(struct live_writers *writers);

#endif
