/* A stop ends a large read or write early, as a signal would, and the kernel does not restart it. */
#ifndef ERGON_STACKS_STOPPING_SHORT_TRANSFER_H
#define ERGON_STACKS_STOPPING_SHORT_TRANSFER_H

#include <stdatomic.h>

#include "stacks/stopping/tracee.h"

/* If `call` is such a one, has the thread transfer the rest, and gives it the whole count as the result. That
 * takes as long as the call would have, unless `must_leave` is set. It leaves the thread stopped, or gone. */
void short_transfer_finish(struct tracee *tracee, struct system_call *call, const atomic_bool *must_leave);

#endif
