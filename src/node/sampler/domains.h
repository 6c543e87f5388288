/* Works out which channels belong to one device, and which energy channels measure the same thing, or a part
 * of another's, so that no joule is added twice. */
#ifndef ERGON_NODE_SAMPLER_DOMAINS_H
#define ERGON_NODE_SAMPLER_DOMAINS_H

#include <stddef.h>

#include "node/sampler/sensor.h"

/* In both, no string of a channel is NULL, and those that replace them are never freed. */

/* Puts "gpu-N" before the `part` of each device's channels, and gives them the UUID, model and PCI address
 * that any sensor knows. */
void domains_name_devices(struct sensor_channel *const *channels, size_t count);

/* Sets `consumers` and `in_total`, once devices are named. Of channels that mirror one another, the first
 * is believed. */
void domains_decide(struct sensor_channel *const *channels, size_t count);

#endif
