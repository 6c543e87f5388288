/* The files say which counters a dispatch had, but not how they were chosen. This works that out, so that
 * dispatches that were counted under one choice are one cluster of an estimate. */
#ifndef ERGON_IMPORT_INFER_ROTATION_H
#define ERGON_IMPORT_INFER_ROTATION_H

#include "import/importer.h"

/* The stays of a device, or of one kernel on it: its counted dispatches in a row that had the same group. */
struct stays {
    uint64_t group;
    uint64_t length; /* of the current one */
    uint64_t longest;
    uint64_t divisor; /* common to those that have ended */
    uint64_t draws;
    uint64_t dispatches;
    uint64_t *times_on; /* of a device, by slot */
    bool is_of_kernel;
    uint32_t process;
};

struct slot_rotation {
    uint32_t groups; /* a bit for each that it is in */
    bool is_used;
    bool rotates;
    bool is_lacking; /* on some device */
};

struct pass_rotation {
    struct map groups;           /* each one's number plus 1 */
    struct slot_rotation *slots; /* NULL until it has had a dispatch */
    bool rotates;
    struct stays of_devices; /* the longest and the divisor of them all */
    struct stays of_kernels;
};

/* Zero it to start. */
struct rotation {
    struct map index;
    VECTOR(struct stays) stays;
    VECTOR(struct pass_rotation) passes;
};

/* Show it every dispatch in order, settle it, and then ask for each one's draw in the same order. */
void rotation_observe(struct rotation *rotation, const struct import *import,
                      const struct dispatch_part *part);
void rotation_settle(struct rotation *rotation, const struct import *import);
uint64_t rotation_draw(struct rotation *rotation, uint32_t pass, const struct dispatch_part *part);

struct meta_schedule rotation_schedule(const struct rotation *rotation, uint32_t pass);

void rotation_free(struct rotation *rotation);

#endif
