/* Opens a sensor and reads it once, as the sampler would, but with no run. */
#ifndef ERGON_NODE_SENSOR_TRIAL_H
#define ERGON_NODE_SENSOR_TRIAL_H

#include "node/sensor.h"

struct sensor_trial {
    unsigned channels; /* that could be read */
    unsigned energy_channels;
    const char *trouble; /* "CAUSE; REMEDY", or NULL */
};

/* It may hang, and it changes the environment and frees nothing: call it in a process of its own. */
struct sensor_trial sensor_try(const struct sensor *sensor);

#endif
