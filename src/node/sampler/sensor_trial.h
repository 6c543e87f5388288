/* Opens a sensor and reads it once, as the sampler would, but with no run. */
#ifndef ERGON_NODE_SAMPLER_SENSOR_TRIAL_H
#define ERGON_NODE_SAMPLER_SENSOR_TRIAL_H

#include <sys/types.h>

#include "node/sampler/sensor.h"

struct sensor_trial {
    unsigned channels; /* that could be read */
    unsigned energy_channels;
    const char *trouble; /* a warning, or NULL */
};

/* It may hang, and it changes the environment and frees nothing: call it in a process of its own. */
struct sensor_trial sensor_try(const struct sensor *sensor);

/* Runs sensor_try() in a child, to learn whether a library survives it. Only for a process with one thread.
 * Returns the child, or a negative errno. */
pid_t sensor_trial_start(const struct sensor *sensor);

/* Takes what that returned. Returns NULL if the child got through, or what befell it, such as "crashed". */
const char *sensor_trial_await(pid_t child);

#endif
