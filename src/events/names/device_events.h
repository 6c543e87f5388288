/* Event names that the CPU does not know, and that are kept for a device, such as a GPU, which may. */
#ifndef ERGON_EVENTS_NAMES_DEVICE_EVENTS_H
#define ERGON_EVENTS_NAMES_DEVICE_EVENTS_H

#include "events/names/parser_state.h"

/* Whether this one is written as a device's counter is: SQ_WAVES, TCC_HIT[0], sm__cycles_elapsed.avg. Unless
 * all unknown names are left for devices, it must also follow AMD's or NVIDIA's way of naming. */
bool device_event_is_allowed(const struct parser *parser);

/* Holds the event. `nearest` is among the CPU's names. A typed name that is only a slip away from
 * it is an error. */
enum event_error_kind device_event_take(const struct parser *parser, const struct suggestion *nearest);

/* Whether only the run can tell if the event is counted. */
bool device_event_awaits_device(const struct event *event);

/* Whether it has the form of a name of AMD's or NVIDIA's. */
bool device_event_is_a_vendors(const char *text);

#endif
