/* AMD GPUs: one sensor, with two libraries that read the same counters. */
#ifndef ERGON_NODE_SENSORS_AMD_H
#define ERGON_NODE_SENSORS_AMD_H

#include "node/sensors/gpu.h"

/* Both return NULL if the library is absent or reads nothing. */
struct gpu_library *amd_smi_open(struct sensor_context *context);
struct gpu_library *rocm_smi_open(struct sensor_context *context);

/* The numbers of the devices that have been added. Zero it to start, and free() its items. */
typedef VECTOR(uint64_t) amd_addresses;

/* Sets the address from the libraries' number for it. Returns false for a further partition of a device in
 * `seen`, which would give that device's readings again. */
bool amd_claim_address(amd_addresses *seen, uint64_t number, struct gpu_device *device);

int amd_energy_uj(int status, uint64_t steps, float step_uj, uint64_t *energy_uj);

#endif
