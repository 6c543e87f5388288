/* Names the command's processes that hold a runtime and cannot be recorded.
 *
 * Nothing of ergon's is in such a process, so it is looked for from outside, in /proc: see command_watch.h.
 * One that comes and goes between two looks is missed. */
#ifndef ERGON_LAUNCH_UNRECORDED_PROCESSES_H
#define ERGON_LAUNCH_UNRECORDED_PROCESSES_H

#include <sys/types.h>

#include "base/containers/map.h"
#include "format/record/meta.h"

/* Zero one to start. */
struct unrecorded {
    struct string_set settled; /* program images that need no second look */
    struct string_set judged;  /* programs that are named already, or static and without a runtime */
    unsigned losses;
};

/* Records a loss if the process is such a one, once for each program. */
void unrecorded_look(struct unrecorded *unrecorded, pid_t pid, struct meta_writer *meta);

void unrecorded_free(struct unrecorded *unrecorded);

#endif
