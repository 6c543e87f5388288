/* The paths of a thread's open spans, which are numbered only when another thread may need them. */
#ifndef ERGON_PROBE_THREAD_PATHS_H
#define ERGON_PROBE_THREAD_PATHS_H

#include "probe/thread/thread.h"

/* Each returns 0 if memory has run out. The second also does with no open span. */
uint32_t paths_child(struct thread *thread, uint32_t parent, uint32_t unit);
uint32_t paths_of_innermost(struct thread *thread);

#endif
