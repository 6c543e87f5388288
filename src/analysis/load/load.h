/* Reads a run into a profile, a host at a time. */
#ifndef ERGON_ANALYSIS_LOAD_LOAD_H
#define ERGON_ANALYSIS_LOAD_LOAD_H

#include "analysis/host/host_queue.h"
#include "analysis/load/profile.h"

/* Returns NULL, or a message for free(). Free the profile in either case. */
char *profile_load(struct profile *profile, const char *directory, const struct query *query);

/* To read a run again in parts, once `whole` is loaded with the same window. Returns as host_queue_start().
 */
char *load_open_queue(struct host_queue *queue, const struct profile *whole, const struct query *query);

/* Takes the next few hosts. The part's first metrics are those of `whole`. */
void profile_load_part(struct profile *part, const struct profile *whole, const struct query *query,
                       struct host_queue *queue);

#endif
