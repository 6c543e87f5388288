/* What the sensors that read GPUs through a vendor's library have in common. */
#ifndef ERGON_NODE_SENSORS_GPU_H
#define ERGON_NODE_SENSORS_GPU_H

#include "base/containers/heap.h"
#include "base/dynamic_library.h"
#include "node/sampler/sensor.h"

/* Every library's status for success is 0, and its errors are positive. */
enum {
    GPU_NOTHING_NEW = -1,
    GPU_NO_VALUE = -2,     /* the call succeeded, and gave its mark for a value that the device lacks */
    GPU_OTHER_LAYOUT = -3, /* the call wrote past the structure that ergon knows */
};

#define GPU_KHZ_PER_MHZ 1000
#define GPU_MILLIONTHS_PER_PERCENT 10000

struct gpu_library {
    const char *title;
    int unsupported; /* the status for what a device cannot measure */
    int forbidden;
    const char *(*describe)(int status); /* may give NULL */
    const char *remedy;
    /* The rest starts as zero. */
    bool explained;
    bool has_channels;
};

struct gpu_device {
    char uuid[TEXT_UUID_SIZE];
    char model[256];
    char pci_address[24]; /* of its card */
    const char *die;      /* such as "die-1", or NULL; a die's energy is its whole card's */
};

/* One thing to read, and the sampler's handle for it. */
struct gpu_gauge {
    int (*read)(struct gpu_gauge *gauge, uint64_t *raw);
    void *source;                      /* the library's handle */
    unsigned which;                    /* such as a clock or a direction */
    uint64_t kept[2];                  /* for read(), from one call to the next */
    const struct gpu_library *library; /* gpu_add() sets it */
};

/* A channel that a library offers for each whole device. */
struct gpu_offer {
    const char *name;
    enum quantity quantity;
    double scale;
    int (*read)(struct gpu_gauge *gauge, uint64_t *raw);
    unsigned which;
    unsigned refresh_ms;
};

/* Loads the first of `files`, which ends with NULL, that is there, and finds its functions. */
bool gpu_load(struct gpu_library *library, const char *const *files,
              const struct library_function *functions);

/* Returns whether `status` is success. Explains the first failure of a library to `attempt` something that it
 * does support. */
bool gpu_check(struct gpu_library *library, int status, const char *attempt);

/* Adds the channel, as the device's, if the gauge can be read. */
bool gpu_add(struct gpu_library *library, const struct gpu_device *device, struct sensor_channel channel,
             struct gpu_gauge gauge);

void gpu_add_offers(struct gpu_library *library, const struct gpu_device *device, void *source,
                    const struct gpu_offer *offers, size_t count);

/* Takes the text of a UUID, after any prefix such as "GPU-". */
void gpu_copy_uuid(struct gpu_device *device, const char *text);

void gpu_set_pci_address(struct gpu_device *device, unsigned domain, unsigned bus, unsigned slot,
                         unsigned function);

/* A sensor's read(), for channels that gpu_add() has added. */
enum sensor_result gpu_read(void *handle, uint64_t *raw);

#endif
