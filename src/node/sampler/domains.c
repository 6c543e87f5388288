#include "node/sampler/domains.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "analysis/energy/containment.h"
#include "base/containers/heap.h"

static bool is_of_device(const struct sensor_channel *channel)
{
    return *channel->about.uuid || *channel->pci_address;
}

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
        if (!is_of_device(channels[i]))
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

static bool is_energy(const struct sensor_channel *channel)
{
    return channel->about.quantity == QUANTITY_ENERGY;
}

static bool is_in_card(const struct sensor_channel *channel)
{
    return channel->domain == DOMAIN_CARD || channel->domain == DOMAIN_IN_CARD;
}

static bool are_of_one_device(const struct sensor_channel *a, const struct sensor_channel *b)
{
    if (*a->pci_address || *b->pci_address)
        return strcasecmp(a->pci_address, b->pci_address) == 0;
    return *a->about.uuid && strcmp(a->about.uuid, b->about.uuid) == 0;
}

/* Whether `later` measures again what `first` does. */
static bool repeats(const struct sensor_channel *later, const struct sensor_channel *first)
{
    if (strcmp(later->about.part, first->about.part) == 0)
        return true;
    if (later->domain != first->domain)
        return false;
    /* Sensors may divide a thing differently, as into dies or not, so one sensor speaks for all of it. */
    bool is_other_sensor = strcmp(later->about.sensor, first->about.sensor) != 0;
    switch (later->domain) {
    case DOMAIN_NODE:
    case DOMAIN_PLATFORM:
    case DOMAIN_CPUS:
    case DOMAIN_ALL_DRAM:
        return true;
    case DOMAIN_PACKAGE:
    case DOMAIN_DRAM:
        return is_other_sensor && later->package == first->package;
    case DOMAIN_IN_PACKAGE:
        return is_other_sensor && later->package == first->package && !is_of_device(later) &&
               !is_of_device(first);
    case DOMAIN_CARD:
    case DOMAIN_IN_CARD:
        return is_other_sensor && are_of_one_device(later, first);
    default:
        return false;
    }
}

/* A card known only by its slot, as Cray's are, may be any card that a driver names. */
static bool may_be_named_card(const struct sensor_channel *channel, const struct sensor_channel *other)
{
    return is_in_card(channel) && !is_of_device(channel) && is_in_card(other) && is_of_device(other);
}

static bool is_mirror(struct sensor_channel *const *channels, size_t count, size_t index)
{
    for (size_t i = 0; i < count; i++) {
        bool is_believed = i < index && channels[i]->about.consumers != CONSUMERS_NONE;
        if (is_believed && repeats(channels[index], channels[i]))
            return true;
        if (is_energy(channels[i]) && may_be_named_card(channels[index], channels[i]))
            return true;
    }
    return false;
}

static enum consumers find_consumers(const struct sensor_channel *channel)
{
    if (is_in_card(channel) || is_of_device(channel))
        return CONSUMERS_DEVICE;
    if (channel->domain == DOMAIN_NODE || channel->domain == DOMAIN_UNKNOWN)
        return CONSUMERS_NODE;
    return CONSUMERS_THREADS;
}

static bool contains(const struct sensor_channel *outer, const struct sensor_channel *inner)
{
    const char *part = outer->about.part;
    if (outer->domain == DOMAIN_UNKNOWN)
        return false;
    /* RAPL's uncore is where an integrated GPU is counted. */
    bool is_integrated = inner->domain == DOMAIN_IN_PACKAGE && is_of_device(inner);
    return domain_contains(part, inner->about.part) ||
           (is_integrated && (strcmp(part, "uncore-0") == 0 || domain_contains(part, "uncore-0")));
}

static bool belongs_in_total(struct sensor_channel *const *channels, size_t count, size_t index)
{
    const struct sensor_channel *channel = channels[index];
    for (size_t i = 0; i < count; i++) {
        if (i == index || channels[i]->about.consumers == CONSUMERS_NONE)
            continue;
        /* What an unknown domain covers is a guess, unless there is nothing else for it to overlap. */
        if (channel->domain == DOMAIN_UNKNOWN || contains(channels[i], channel))
            return false;
    }
    return channel->about.consumers != CONSUMERS_NONE;
}

/* Two chips of one make may have the same labels, and yet measure different things. */
static void keep_apart(struct sensor_channel *const *channels, size_t index)
{
    const char *part = channels[index]->about.part;
    unsigned number = 1;
    for (size_t i = 0; i < index; i++)
        if (is_energy(channels[i]) && strcmp(channels[i]->about.part, channels[index]->about.part) == 0)
            channels[index]->about.part = heap_format("%s-%u", part, ++number);
}

void domains_decide(struct sensor_channel *const *channels, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (is_energy(channels[i]) && channels[i]->domain == DOMAIN_NONE)
            channels[i]->domain = DOMAIN_UNKNOWN;
        if (channels[i]->domain == DOMAIN_UNKNOWN)
            keep_apart(channels, i);
        bool is_shared = is_energy(channels[i]) && !is_mirror(channels, count, i);
        channels[i]->about.consumers = is_shared ? find_consumers(channels[i]) : CONSUMERS_NONE;
    }
    for (size_t i = 0; i < count; i++)
        channels[i]->about.in_total = belongs_in_total(channels, count, i);
}
