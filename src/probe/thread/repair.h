/* Takes over from a call that a jump has abandoned at any point. */
#ifndef ERGON_PROBE_THREAD_REPAIR_H
#define ERGON_PROBE_THREAD_REPAIR_H

#include "probe/thread/thread.h"

/* The thread is the caller, and busy. With `in_general`, that call was past the fast path. */
void repair_thread(struct thread *thread, bool in_general);

#endif
