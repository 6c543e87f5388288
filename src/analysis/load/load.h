/* Reads a run into a profile, a host at a time. */
#ifndef ERGON_ANALYSIS_LOAD_LOAD_H
#define ERGON_ANALYSIS_LOAD_LOAD_H

#include "analysis/host/host_queue.h"
#include "analysis/load/profile.h"

/* Returns NULL, or a message for free() if `directory` is not a run that can be read. Free the profile in
 * either case. */
char *profile_load(struct profile *profile, const char *directory, enum grouping by);

/* Loads the next hosts, until the profile is as large as is handy. It has the metrics of the whole. */
void profile_load_part(struct profile *part, const struct profile *whole, enum grouping by, bool with_energy,
                       struct host_queue *queue);

#endif
