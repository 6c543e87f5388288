#include "node/sensors/amd.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "node/sensors/sensor_file.h"

/* A partition's number is in bits 28 to 31, or takes the place of the PCI function. */
#define PARTITION_BITS 0xf0000007ULL

/* The PCI devices of the MI250X and MI250, which have two dies. The MI210 has one. */
static const char *const two_die_chips[] = {"0x7408", "0x740c"};

/* A card's dies are neighbours by address. The kernel's list has them all, where a library has only those
 * that the job may open. */
const char *amd_find_die(char *pci_address, size_t size)
{
    unsigned count = 0;
    unsigned position = 0; /* from 1 */
    char first_of_card[sizeof((struct gpu_device *)0)->pci_address];
    for (struct sensor_entry die = sensor_list("%s/bus/pci/drivers/amdgpu", sensor_root());
         sensor_next(&die);) {
        char chip[16];
        file_read_text(chip, sizeof chip, "%s/device", die.path);
        if (strcmp(chip, two_die_chips[0]) != 0 && strcmp(chip, two_die_chips[1]) != 0)
            continue;
        if (count++ % 2 == 0 && !position)
            text_copy(first_of_card, sizeof first_of_card, die.name);
        if (strcmp(die.name, pci_address) == 0)
            position = count;
    }
    if (!position || count % 2)
        return NULL;
    text_copy(pci_address, size, first_of_card);
    return position % 2 ? "die-0" : "die-1";
}

bool amd_claim_address(struct map *seen, uint64_t number, struct gpu_device *device)
{
    if (!map_add(seen, number & ~PARTITION_BITS))
        return false;
    gpu_set_pci_address(device, number >> 32, number >> 8 & 0xff, number >> 3 & 0x1f, number & 7);
    device->die = amd_find_die(device->pci_address, sizeof device->pci_address);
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
    AUTO_FREE char *path = heap_format("%s/module/amdgpu", sensor_root());
    return access(path, F_OK) == 0;
}

static void prepare(const char *command)
{
    if (has_driver())
        amd_smi_prepare(command);
}

static void open_amd(void)
{
    if (has_driver() && !amd_smi_open())
        rocm_smi_open();
}

const struct sensor sensor_amd_smi = {
    .name = "amd-smi", .prepare = prepare, .open = open_amd, .read = gpu_read};
