/* Turns the raw values of a hardware counter, which wraps and may be reset, into a sum that only grows. */
#ifndef ERGON_NODE_SAMPLER_SENSOR_COUNTER_H
#define ERGON_NODE_SAMPLER_SENSOR_COUNTER_H

#include "node/sampler/sensor.h"

/* Zero it to start. */
struct sensor_counter {
    bool has_started;
    uint64_t raw;
    uint64_t read_ns;
    uint64_t gained;      /* in raw steps */
    uint64_t measured_ns; /* the time in which it gained them */
};

/* Returns false, and adds nothing, if what it gained since the last value cannot be known. */
bool sensor_counter_advance(struct sensor_counter *counter, const struct sensor_channel *channel,
                            uint64_t raw, uint64_t now_ns);

/* From raw steps to the unit of the channel's quantity. */
uint64_t sensor_scaled(const struct sensor_channel *channel, uint64_t raw);

#endif
