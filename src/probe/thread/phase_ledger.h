/* Splits the time of a span that is open while other threads change the phase.
 *
 * Its thread notices only at its next call, so each changing thread notes the time and that thread's CPU time
 * for it. Reading its other counters too would make a change several times dearer. */
#ifndef ERGON_PROBE_THREAD_PHASE_LEDGER_H
#define ERGON_PROBE_THREAD_PHASE_LEDGER_H

#include "probe/thread/thread.h"

/* Just before the phase changes. Needs the recorder's lock. */
void phase_ledger_note_change(void);

/* Records the thread's stretch up to `tick`, with its pending counts, and cuts it by the ledger. */
void phase_ledger_put_stretch(struct thread *thread, uint64_t tick);

#endif
