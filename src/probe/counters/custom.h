/* The program's own counters. */
#ifndef ERGON_PROBE_COUNTERS_CUSTOM_H
#define ERGON_PROBE_COUNTERS_CUSTOM_H

#include "probe/counters/counters.h"

/* Needs the recorder's lock. Returns 0 or a negative errno. */
int custom_add(const char *name, const char *unit, uint64_t (*read)(void *context), void *context);

/* Needs the recorder's lock. Describes them all in a new meta file. */
void custom_record_all(void);

/* Gives the calling thread a slot for each that it lacks. Returns whether there was any. */
bool custom_adopt(struct counters *counters);

/* Calls the program for each of the thread's. */
void custom_read(const struct counters *counters, uint64_t *counts);

#endif
