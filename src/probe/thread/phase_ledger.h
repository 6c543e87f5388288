/* Splits the time of a span between phases, when other threads change the phase while it is open.
 *
 * The span's thread notices only at its next call. So at each change, the changing thread notes the time and
 * that thread's CPU time in its `phase_ledger`. Reading its other counters too would make a change several
 * times dearer. */
#ifndef ERGON_PROBE_THREAD_PHASE_LEDGER_H
#define ERGON_PROBE_THREAD_PHASE_LEDGER_H

#include "probe/thread/thread.h"

/* Whether another thread has been in a span since the last change. Needs the recorder's lock. */
bool phase_ledger_others_had_spans(void);

/* Just before the phase changes, and after process_usage_read(). Needs the recorder's lock. */
void phase_ledger_note_change(void);

/* Records the thread's stretch up to `tick`, with its pending counts, and cuts it by the ledger. */
void phase_ledger_put_stretch(struct thread *thread, uint64_t tick);

#endif
