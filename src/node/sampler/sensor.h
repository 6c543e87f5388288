/* What a sensor is to the sampler. Each is a file in sensors/ and a line in sensors/sensor_table.c. */
#ifndef ERGON_NODE_SAMPLER_SENSOR_H
#define ERGON_NODE_SAMPLER_SENSOR_H

#include "format/record/meta.h"

/* What an energy channel measures. From this the sampler finds those that mirror one another. Which contain
 * which goes by their parts' names: see analysis/energy/containment.h. */
enum domain_kind {
    DOMAIN_NONE,
    DOMAIN_NODE,     /* everything, accelerators included */
    DOMAIN_PLATFORM, /* all packages and their memory */
    DOMAIN_CPUS,     /* all packages */
    DOMAIN_PACKAGE,
    DOMAIN_IN_PACKAGE, /* cores, uncore, a die, an integrated GPU */
    DOMAIN_ALL_DRAM,
    DOMAIN_DRAM,
    DOMAIN_CARD,    /* a whole accelerator */
    DOMAIN_IN_CARD, /* its package or a tile */
    DOMAIN_UNKNOWN, /* in the total only if it is the node's one energy channel */
};

struct sensor_channel {
    /* The sampler sets `id`, `sensor`, `consumers` and `in_total`, and copies the strings. For a device it
     * puts "gpu-N" before `part`, which is then empty or such as "tile-0". */
    struct meta_channel about;
    enum domain_kind domain;
    uint32_t package;
    const char *pci_address; /* of a device, as 0000:3b:00.0, if known; otherwise NULL */
    uint64_t wrap;           /* a counter falls back to 0 on reaching this raw value; 0 if it never does */
    bool is_costly;          /* now and then, so that it is read only as often as the budget allows */
    double scale;            /* from the raw value to the quantity's unit; 0 means 1 */
};

enum sensor_result {
    SENSOR_READ,
    SENSOR_NOTHING_NEW, /* try again next time */
    SENSOR_FAILED,      /* after sensor_explain(); a few of these in a row drop the channel */
};

/* A process opens each at most once, so its state can be static. open(), refresh() and read() are called one
 * at a time, but not always on the same thread. Only they may call the three functions below. */
struct sensor {
    const char *name;
    /* Adds its channels: none, if this node has no such sensor. */
    void (*open)(void);
    /* May be NULL. Called before each round of reads, for what several channels share. */
    void (*refresh)(void);
    /* `handle` is what the channel was added with. */
    enum sensor_result (*read)(void *handle, uint64_t *raw);
    /* May be NULL. Called before the sampler has threads, so it may change the environment, or fork.
     * `command` is the program that is to be measured, or NULL. */
    void (*prepare)(const char *command);
    /* If the read of one channel hangs, another thread may go on with the rest. */
    bool has_independent_channels;
    /* Its troubles are never the reason that no energy was measured. */
    bool measures_no_energy;
};

/* Every sensor, and then NULL. Where several measure one domain, the first is believed. */
extern const struct sensor *const sensor_table[];

void sensor_add_channel(const struct sensor_channel *channel, void *handle);

/* Whether no reading will follow the one that is being taken. */
bool sensor_is_stopping(void);

/* Says why a sensor that is there cannot be opened or read, and what would fix it. `row` is a WARN_ constant.
 */
void sensor_explain(const char *row, ...) PRINTF_LIKE(1);

#endif
