/* Splits the time of a span between phases, when other threads change the phase while it is open.
 *
 * The span's thread notices only at its next call. So at each change, the changing thread notes the time and
 * that thread's CPU time in its `phase_ledger`. Reading its other counters too would make a change several
 * times dearer. */
#ifndef ERGON_PROBE_THREAD_PHASE_LEDGER_H
#define ERGON_PROBE_THREAD_PHASE_LEDGER_H

#include "probe/thread/thread.h"

/* These two come after process_usage_read(), and need the recorder's lock. */

/* Whether another thread has passed a span boundary since the last change, or has run within a span. */
bool phase_ledger_others_have_worked(void);

/* Just before the phase changes. It keeps at most `kept_ns` of each span, and the default phase gets the
 * rest. */
void phase_ledger_note_change(uint64_t kept_ns);

/* Records the thread's stretch up to `tick`, with its pending counts, and cuts it by the ledger. */
void phase_ledger_put_stretch(struct thread *thread, uint64_t tick);

#endif
