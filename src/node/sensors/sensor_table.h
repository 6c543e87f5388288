/* Every sensor that ergon has. */
#ifndef ERGON_NODE_SENSORS_SENSOR_TABLE_H
#define ERGON_NODE_SENSORS_SENSOR_TABLE_H

#include "node/sampler/sensor.h"

/* Where several measure one domain, the first is believed. Ends with NULL. */
extern const struct sensor *const sensor_table[];

#endif
