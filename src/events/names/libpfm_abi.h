/* The part of libpfm4's binary interface that ergon uses, so that building needs none of its headers. */
#ifndef ERGON_EVENTS_NAMES_LIBPFM_ABI_H
#define ERGON_EVENTS_NAMES_LIBPFM_ABI_H

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>

enum {
    LIBPFM_NOT_SUPPORTED = -1,
    LIBPFM_NOT_FOUND = -4,
    LIBPFM_ALL_MODES = 0x19, /* kernel, user and hypervisor */
    LIBPFM_FOR_PERF = 1,
    LIBPFM_UNIT_MASK = 1,
    LIBPFM_GENERIC_PMU = 3,
    LIBPFM_PMU_PRESENT = 1,
    LIBPFM_PMU_LIMIT = 2048, /* the number of PMU ids grows with each release */
};

struct libpfm_pmu {
    const char *name;
    const char *description;
    size_t size;
    int id;
    int type;
    int event_count;
    int first_event;
    int unused[3];
    unsigned flags;
};

struct libpfm_event {
    const char *name;
    const char *description;
    const char *equivalent;
    size_t size;
    uint64_t code;
    int pmu;
    int data_type;
    int index;
    int attribute_count;
    int unused[2];
};

struct libpfm_attribute {
    const char *name;
    const char *description;
    const char *equivalent;
    size_t size;
    uint64_t code;
    int type;
    int unused[3];
    uint64_t default_value;
};

struct libpfm_request {
    struct perf_event_attr *attributes;
    char **full_name;
    size_t size;
    int unused[4];
};

#endif
