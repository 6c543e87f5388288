/* ERGON=1: the program does for itself what `ergon run` would. */
#ifndef ERGON_PROBE_API_STANDALONE_H
#define ERGON_PROBE_API_STANDALONE_H

#include <stdbool.h>

/* Makes the plan and the run. Returns false if ERGON is not set, or, having said why, if there is no run. */
bool standalone_start(void);

/* Records the whole-command totals. Needs the recorder's lock. */
void standalone_finish(void);

#endif
