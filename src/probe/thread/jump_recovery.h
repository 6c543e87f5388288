/* Repairs a thread's records after a longjmp() out of a signal handler or a counter's callback has abandoned
 * one of ergon's calls halfway. */
#ifndef ERGON_PROBE_THREAD_JUMP_RECOVERY_H
#define ERGON_PROBE_THREAD_JUMP_RECOVERY_H

#include "probe/thread/thread.h"

/* `thread` is the caller, and busy. `in_general` says that the abandoned call was on the general path. */
void jump_recover(struct thread *thread, bool in_general);

#endif
