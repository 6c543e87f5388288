/* The names that ergon gives to a device's work, alike in a recorded run and in an imported one. */
#ifndef ERGON_DEVICES_CORE_WORK_NAMES_H
#define ERGON_DEVICES_CORE_WORK_NAMES_H

#define UNNAMED_KERNEL "[unnamed kernel]"

enum transfer {
    TRANSFER_HOST_TO_DEVICE,
    TRANSFER_DEVICE_TO_HOST,
    TRANSFER_DEVICE_TO_DEVICE,
    TRANSFER_HOST_TO_HOST,
    TRANSFER_OTHER, /* the runtime does not say which way */
    TRANSFER_FILL,
    TRANSFER_MAP,
    TRANSFER_UNMAP,
    TRANSFER_MIGRATE,
    TRANSFER_COUNT,
};

static inline const char *transfer_name(enum transfer transfer)
{
    static const char *const names[TRANSFER_COUNT] = {
        [TRANSFER_HOST_TO_DEVICE] = "copy host to device",
        [TRANSFER_DEVICE_TO_HOST] = "copy device to host",
        [TRANSFER_DEVICE_TO_DEVICE] = "copy device to device",
        [TRANSFER_HOST_TO_HOST] = "copy host to host",
        [TRANSFER_OTHER] = "copy",
        [TRANSFER_FILL] = "fill device memory",
        [TRANSFER_MAP] = "map device memory",
        [TRANSFER_UNMAP] = "unmap device memory",
        [TRANSFER_MIGRATE] = "migrate memory",
    };
    return names[transfer];
}

#endif
