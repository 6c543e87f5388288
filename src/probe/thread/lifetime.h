/* Where the lives of the process and its threads begin, for time and counts alike.
 *
 * libergon may be loaded long after the process began, and a thread may work long before its first call. The
 * kernel's own accounting covers that time. */
#ifndef ERGON_PROBE_THREAD_LIFETIME_H
#define ERGON_PROBE_THREAD_LIFETIME_H

#include "probe/thread/thread.h"

/* At load, or in a forked child. Takes now as the process's start, until lifetime_find_start().
 * `forked_after_ns` is a moment before the process began, or 0. */
void lifetime_note_load(uint64_t forked_after_ns);

/* Moves `recorder.loaded_ns` back to the start of the process. It stays if the recording began only then, or
 * if the run knows the pid already, from before an exec. */
void lifetime_find_start(bool pid_is_known);

/* Leaves out all that comes before the first call, unless that has been made: then it returns false. */
bool lifetime_skip_start_up(void);

/* From now on, a thread that starts to record leaves out its life so far. */
void lifetime_note_pause(void);

/* Gives the process's usage at its start. Returns false if its start-up is left out. */
bool lifetime_usage_at_start(struct usage *usage);

/* Starts the thread's first block, with a stretch for its life so far. `before` is its usage before ergon set
 * it up. Needs the recorder's lock. */
void lifetime_open_stream(struct thread *thread, struct usage before);

#endif
