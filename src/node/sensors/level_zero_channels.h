/* The channels of one Level Zero device. */
#ifndef ERGON_NODE_SENSORS_LEVEL_ZERO_CHANNELS_H
#define ERGON_NODE_SENSORS_LEVEL_ZERO_CHANNELS_H

#include "node/sensors/gpu.h"

#define SYSMAN_HANDLES_MAX 256

/* Takes the room in `handles`, and gives how many it wrote. */
typedef int (*sysman_list)(void *parent, uint32_t *count, void **handles);

/* Fills one of the structures of level_zero_abi.h. */
typedef int (*sysman_get)(void *handle, void *out);

struct sysman_component {
    sysman_list list;
    sysman_get properties;
    sysman_get read;
};

struct sysman_functions {
    struct sysman_component power, clock, engine, memory, port;
    sysman_get bandwidth;
};

/* level_zero.c fills this from the loader. */
extern struct sysman_functions sysman;

struct sysman_card {
    struct gpu_library *library;
    struct gpu_device device;
    void *handle;
    bool integrated;
    VECTOR(char *) full_names; /* of the channels so far, to tell alike ones apart */
};

/* Returns how many of the SYSMAN_HANDLES_MAX `handles` it wrote. */
uint32_t sysman_handles(struct gpu_library *library, sysman_list list, void *parent, void **handles);

void sysman_add_channels(struct sysman_card *card);

#endif
