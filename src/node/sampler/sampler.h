/* Reads the node's sensors, on threads of its own, into a run. */
#ifndef ERGON_NODE_SAMPLER_SAMPLER_H
#define ERGON_NODE_SAMPLER_SAMPLER_H

#include "node/sampler/sensor.h"
#include "node/settings.h"

/* Creates a process directory with ROLE_SAMPLER, and returns once each sensor has given its first reading or
 * has been dropped. What goes wrong with sensors becomes warnings in the run. Returns NULL if the run cannot
 * be written to. Call it before the process has other threads: it changes the environment. `sensors` ends
 * with NULL. */
struct sampler *sampler_start(const struct node_settings *settings, const struct sensor *const *sensors);

/* Takes a last reading and writes the exit entry. A hung sensor's thread may remain, so leave by _exit(). */
void sampler_stop(struct sampler *sampler);

#endif
