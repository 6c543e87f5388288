/* Samples where perf is refused. /proc says which threads run and for how long, and `ergon run` stops one for
 * a moment to get its registers. */
#ifndef ERGON_STACKS_POLLING_POLLER_H
#define ERGON_STACKS_POLLING_POLLER_H

#include "stacks/tasks/source.h"

extern const struct sample_source polling_source;

#endif
