/* Notes on events: warnings that say why one is not counted in full, and what to do about it. */
#ifndef ERGON_EVENTS_CAUSE_H
#define ERGON_EVENTS_CAUSE_H

#include "base/warnings/codes.h"
#include "events/sysfs.h"

/* Adds a warning to the event's note, unless that has one of its code. */
void event_add_note(struct event *event, const char *row, ...) PRINTF_LIKE(2);

/* Makes the event unavailable and replaces its note. */
void event_set_unavailable(struct event *event, const char *row, ...) PRINTF_LIKE(2);

/* Notes it if a hardware event has encodings for only some kinds of core. Such an event loses its generic
 * name, since a ratio with an event that counts everywhere would be wrong. */
void cause_note_missing_cores(struct event *event, const struct core_pmus *cores);

/* Each of these writes a warning into EVENT_NOTE_SIZE bytes. `error` is a negative errno. */
void cause_no_core_pmu(char *cause);
void cause_perf_refused(char *cause, const struct event *event, int error);
void cause_kernel_mode_refused(char *cause);
void cause_open_failed(char *cause, const struct event *event, int error);
void cause_target_refused(char *cause, const struct event *event, int error);
void cause_no_room(char *cause, enum event_class class);

/* Whether perf_event_open() failed for want of permission. */
bool cause_is_denial(int error);

/* Whether the PMU of this type counts for a whole CPU or package, and so never for a thread. */
bool cause_is_system_wide(uint32_t type);

#endif
