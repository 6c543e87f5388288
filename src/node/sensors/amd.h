/* AMD GPUs: one sensor, with two libraries that read the same counters. */
#ifndef ERGON_NODE_SENSORS_AMD_H
#define ERGON_NODE_SENSORS_AMD_H

#include "base/containers/map.h"
#include "node/sensors/gpu.h"

/* Starts a child that tries the library. `command` is as for a sensor's prepare(). */
void amd_smi_prepare(const char *command);

/* The first returns false if its library is absent or reads nothing. */
bool amd_smi_open(void);
void rocm_smi_open(void);

/* For a die of an MI250, returns "die-0" or "die-1" and turns the address into that of its card; otherwise
 * NULL. One die counts the energy of both, and the other reads 0. */
const char *amd_find_die(char *pci_address, size_t size);

/* Sets the address and the die from the libraries' number for the address. Returns false for a further
 * partition of a device in `seen`, which would give that device's readings again. */
bool amd_claim_address(struct map *seen, uint64_t number, struct gpu_device *device);

int amd_energy_uj(int status, uint64_t steps, float step_uj, uint64_t *energy_uj);

#endif
