/* Finds which channels, of any sensor, belong to one device, and numbers the devices. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/containers/heap.h"
#include "node/sampler/domains.h"

static bool are_known_and_equal(const char *a, const char *b)
{
    return *a && strcasecmp(a, b) == 0;
}

static void fill_in(const char **text, const char *known)
{
    if (!**text)
        *text = known;
}

static void learn_from_others(struct sensor_channel *channel, struct sensor_channel *const *channels,
                              size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct sensor_channel *other = channels[i];
        if (!are_known_and_equal(channel->pci_address, other->pci_address) &&
            !are_known_and_equal(channel->about.uuid, other->about.uuid))
            continue;
        fill_in(&channel->pci_address, other->pci_address);
        fill_in(&channel->about.uuid, other->about.uuid);
        fill_in(&channel->about.model, other->about.model);
    }
}

/* Those with a PCI address come first. */
static int by_device(const void *left, const void *right)
{
    const struct sensor_channel *a = *(struct sensor_channel *const *)left;
    const struct sensor_channel *b = *(struct sensor_channel *const *)right;
    if (*a->pci_address && *b->pci_address)
        return strcasecmp(a->pci_address, b->pci_address);
    if (*a->pci_address || *b->pci_address)
        return *a->pci_address ? -1 : 1;
    return strcasecmp(a->about.uuid, b->about.uuid);
}

void domains_name_devices(struct sensor_channel *const *channels, size_t count)
{
    VECTOR(struct sensor_channel *) sorted = {0};
    for (size_t i = 0; i < count; i++) {
        if (!domains_is_of_device(channels[i]))
            continue;
        learn_from_others(channels[i], channels, count);
        *VECTOR_PUSH(&sorted) = channels[i];
    }
    if (sorted.count)
        qsort(sorted.items, sorted.count, sizeof(struct sensor_channel *), by_device);
    unsigned number = 0;
    for (size_t i = 0; i < sorted.count; i++) {
        number += i && by_device(&sorted.items[i - 1], &sorted.items[i]) != 0;
        struct meta_channel *about = &sorted.items[i]->about;
        about->part = heap_format("gpu-%u%s%s", number, *about->part ? "-" : "", about->part);
    }
    free(sorted.items);
}
