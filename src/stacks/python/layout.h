/* The offsets in one build of CPython's structures. */
#ifndef ERGON_STACKS_PYTHON_LAYOUT_H
#define ERGON_STACKS_PYTHON_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For a member that this build lacks. */
#define LAYOUT_NONE UINT32_MAX

#define PYTHON_OLDEST 10
#define PYTHON_NEWEST 15

/* A code object's fixed part is no larger. */
#define CODE_HEADER_MAX 512

struct python_layout {
    uint32_t minor; /* of 3.MINOR */
#define LAYOUT(name, ...) uint32_t name;
#include "stacks/python/layout.def"
#undef LAYOUT
    uint32_t string_data;       /* of one that is not ASCII */
    uint32_t string_kind_shift; /* in its state; the bits `compact` and `ascii` follow the three of `kind` */
};

/* Returns the PY_VERSION_HEX that `runtime`, the first bytes of _PyRuntime, publishes; or 0. */
uint32_t python_layout_version(const void *runtime, size_t size);

/* Returns false for a version that is not known, or offsets that make no sense. */
bool python_layout_init(struct python_layout *layout, uint32_t version, const void *runtime, size_t size);

#endif
