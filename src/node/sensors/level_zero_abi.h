/* The part of Level Zero's binary interface that ergon uses, so that building needs none of its headers. */
#ifndef ERGON_NODE_SENSORS_LEVEL_ZERO_ABI_H
#define ERGON_NODE_SENSORS_LEVEL_ZERO_ABI_H

#include <stdint.h>

enum {
    SYSMAN_DEVICE_LOST = 0x70000001,
    SYSMAN_NO_PERMISSION = 0x70010000,
    SYSMAN_NOT_AVAILABLE = 0x70010001,
    SYSMAN_UNINITIALISED = 0x78000001,
    SYSMAN_UNSUPPORTED = 0x78000003,

    SYSMAN_GPUS_ONLY = 1,
    SYSMAN_IS_GPU = 1,
    SYSMAN_IS_INTEGRATED = 1,
    SYSMAN_MEMORY_ON_DEVICE = 1,
};

/* What a structure starts with. */
enum sysman_tag {
    SYSMAN_TAG_CORE = 0x3,
    SYSMAN_TAG_DEVICE = 0x1,
    SYSMAN_TAG_PCI = 0x2,
    SYSMAN_TAG_ENGINE = 0x5,
    SYSMAN_TAG_PORT = 0x6,
    SYSMAN_TAG_CLOCK = 0x9,
    SYSMAN_TAG_MEMORY = 0xb,
    SYSMAN_TAG_POWER = 0xd,
    SYSMAN_TAG_CLOCK_STATE = 0x1b,
    SYSMAN_TAG_MEMORY_STATE = 0x1e,
    SYSMAN_TAG_POWER_EXTENSION = 0x28,
    SYSMAN_TAG_DEVICE_EXTENSION = 0x2d,
};

enum sysman_power_kind {
    SYSMAN_POWER_UNKNOWN,
    SYSMAN_POWER_CARD,
    SYSMAN_POWER_PACKAGE,
    SYSMAN_POWER_STACK,
    SYSMAN_POWER_MEMORY,
    SYSMAN_POWER_GPU,
};

enum sysman_clock_kind {
    SYSMAN_CLOCK_GPU,
    SYSMAN_CLOCK_MEMORY,
    SYSMAN_CLOCK_MEDIA,
};

enum sysman_engine_kind {
    SYSMAN_ENGINES_ALL,
    SYSMAN_ENGINES_COMPUTE,
    SYSMAN_ENGINES_MEDIA,
    SYSMAN_ENGINES_COPY,
    SYSMAN_ENGINES_RENDER = 12,
};

struct sysman_header {
    enum sysman_tag tag;
    void *next;
};

struct sysman_place {
    uint8_t on_tile;
    uint32_t tile;
};

struct sysman_core {
    struct sysman_header header;
    int kind;
    uint32_t ids[2];
    uint32_t flags;
    uint64_t unused[8];
    uint8_t uuid[16];
    char name[256];
};

struct sysman_device {
    struct sysman_header header;
    struct sysman_core core;
    uint32_t tile_count;
    char unused[3][64];
    char model[64];
    char more_unused[2][64];
};

struct sysman_device_extension {
    struct sysman_header header;
    uint8_t uuid[16];
    int kind;
    uint32_t flags;
};

struct sysman_pci {
    struct sysman_header header;
    uint32_t domain;
    uint32_t bus;
    uint32_t device;
    uint32_t function;
    uint64_t unused[3];
};

struct sysman_power {
    struct sysman_header header;
    struct sysman_place place;
    uint32_t unused[4];
};

struct sysman_power_extension {
    struct sysman_header header;
    unsigned kind;
    void *default_limit;
};

struct sysman_clock {
    struct sysman_header header;
    unsigned kind;
    struct sysman_place place;
    double unused[2];
};

struct sysman_clock_state {
    struct sysman_header header;
    double unused[4];
    double actual_mhz; /* negative if unknown */
    uint32_t throttle_reasons;
};

struct sysman_engine {
    struct sysman_header header;
    unsigned kind;
    struct sysman_place place;
};

/* Of energy in microjoules, or of active time. */
struct sysman_counter {
    uint64_t value;
    uint64_t timestamp;
};

struct sysman_memory {
    struct sysman_header header;
    unsigned kind;
    struct sysman_place place;
    unsigned location;
    uint64_t physical_size; /* 0 if unknown */
    uint32_t unused[2];
};

struct sysman_memory_state {
    struct sysman_header header;
    unsigned health;
    uint64_t free;
    uint64_t size;
};

struct sysman_bandwidth {
    uint64_t read;
    uint64_t written;
    uint64_t unused[2];
};

struct sysman_port {
    struct sysman_header header;
    char model[256];
    struct sysman_place place;
    uint32_t ids[2];
    uint8_t number;
    uint64_t unused[4];
};

struct sysman_throughput {
    uint64_t timestamp;
    uint64_t received;
    uint64_t sent;
};

#endif
