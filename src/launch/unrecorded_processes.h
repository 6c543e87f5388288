/* Names the command's processes that hold a runtime and cannot be recorded.
 *
 * Nothing of ergon's is in such a process, so it is looked for from outside, in /proc: often at first, and
 * then every few seconds. One that comes and goes between two looks is missed. */
#ifndef ERGON_LAUNCH_UNRECORDED_PROCESSES_H
#define ERGON_LAUNCH_UNRECORDED_PROCESSES_H

#include <sys/types.h>

#include "base/containers/map.h"
#include "format/record/meta.h"

/* Zero one to start. */
struct unrecorded {
    uint64_t next_ns;
    uint64_t period_ns;
    struct string_set settled; /* program images that need no second look */
    struct string_set judged;  /* programs that are named already, or static and without a runtime */
    unsigned losses;
};

/* Looks at `command` and its descendants if that is due, and records a loss for each such program. Returns
 * the milliseconds until the next look. */
uint64_t unrecorded_look(struct unrecorded *unrecorded, pid_t command, struct meta_writer *meta);

void unrecorded_free(struct unrecorded *unrecorded);

#endif
