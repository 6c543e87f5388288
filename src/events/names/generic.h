/* The events that the kernel names itself: generic hardware, cache and software events. */
#ifndef ERGON_EVENTS_NAMES_GENERIC_H
#define ERGON_EVENTS_NAMES_GENERIC_H

#include "events/sysfs.h"

/* Looks up a name or an alias, without modifiers. */
bool generic_find(const char *name, struct event_encoding *encoding);

/* Makes `event` one of those that perf takes from the clock or from getrusage(), if that is what `name` is.
 */
bool generic_take_time(const char *name, struct event *event);

/* Sets the event's class, usage and generic name from its first encoding, however it was spelt. */
void generic_classify(struct event *event);

/* Writes perf's main name for an encoding into EVENT_GENERIC_SIZE bytes; empty if it has none. */
void generic_name(const struct event_encoding *encoding, char *name);

/* The sysfs alias that Arm's PMU driver counts for a generic encoding, or NULL. */
const char *generic_arm_alias(const struct event_encoding *encoding);

/* Each visits main names. */
void generic_each_hardware(name_visitor *visit, void *context);
void generic_each_cache(name_visitor *visit, void *context);
void generic_each_software(name_visitor *visit, void *context);

/* Visits the other names of hardware and software events. */
void generic_each_alias(name_visitor *visit, void *context);

#endif
