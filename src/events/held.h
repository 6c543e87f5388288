/* Names that are not the CPU's, kept for a device that may know them. */
#ifndef ERGON_EVENTS_HELD_H
#define ERGON_EVENTS_HELD_H

#include "events/spelling.h"

/* Whether names are held, and this one is written as a device's counter is: SQ_WAVES, TCC_HIT[0],
 * sm__cycles_elapsed.avg. */
bool held_is_allowed(const struct spelling *spelling);

/* Holds the event. `nearest` is among the CPU's names. Returns EVENT_OK. */
enum event_error_kind held_take(const struct spelling *spelling, const struct suggestion *nearest);

#endif
