#include "node/sensors/amd.h"

#include <stdlib.h>
#include <unistd.h>

#include "node/sensor_file.h"

/* A partition's number is in bits 28 to 31, or takes the place of the PCI function. */
#define PARTITION_BITS 0xf0000007ULL

bool amd_claim_address(amd_addresses *seen, uint64_t number, struct gpu_device *device)
{
    VECTOR_EACH(earlier, seen)
        if (*earlier == (number & ~PARTITION_BITS))
            return false;
    *VECTOR_PUSH(seen) = number & ~PARTITION_BITS;
    gpu_set_pci_address(device, number >> 32, number >> 8 & 0xff, number >> 3 & 0x1f, number & 7);
    return true;
}

/* A device without the accumulator leaves it at 0, or all ones. */
int amd_energy_uj(int status, uint64_t steps, float step_uj, uint64_t *energy_uj)
{
    long double product = (long double)steps * step_uj;
    if (status || !(product > 0 && product < 0x1p64L) || steps == UINT64_MAX)
        return status ? status : GPU_NO_VALUE;
    *energy_uj = (uint64_t)product;
    return 0;
}

/* Without the kernel's driver the libraries fail as if they were broken. */
static bool has_driver(void)
{
    char *path = heap_format("%s/module/amdgpu", sensor_root());
    bool found = access(path, F_OK) == 0;
    free(path);
    return found;
}

static void *open_amd(struct sensor_context *context)
{
    if (!has_driver())
        return NULL;
    struct gpu_library *library = amd_smi_open(context);
    return library ? library : rocm_smi_open(context);
}

const struct sensor sensor_amd_smi = {.name = "amd-smi", .open = open_amd, .read = gpu_read};
