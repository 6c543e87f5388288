/* The counts that the kernel keeps for every thread, which need no permission. */
#ifndef ERGON_EVENTS_USAGE_H
#define ERGON_EVENTS_USAGE_H

#include <sys/resource.h>
#include <sys/types.h>

#include "events/event.h"

#define USAGE_BIT(usage) (1U << (usage))

struct usage {
    uint64_t counts[USAGE_COUNT];
};

/* Adds a process's figures, as wait4() or getrusage() gives them. */
void usage_add(struct usage *usage, const struct rusage *resources);

/* Reads at least the figures in `wanted`, a set of USAGE_BIT(), for the calling thread. */
bool usage_of_this_thread(struct usage *usage, unsigned wanted);

/* Reads every figure of a thread of this process. Much slower. */
bool usage_of_thread(struct usage *usage, pid_t tid);

#endif
