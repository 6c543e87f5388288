/* Where a function keeps, during one call, the registers that a call does not preserve. */
#ifndef ERGON_STACKS_PYTHON_SPILLS_H
#define ERGON_STACKS_PYTHON_SPILLS_H

#include "stacks/binaries/binary.h"
#include "stacks/target/snapshot.h"

/* For each register. A spill is only likely, since the code around the call is searched and not decoded. */
struct spills {
    struct spill {
        uint8_t base; /* REGISTER_STACK or REGISTER_FRAME; 0 if it has none */
        int16_t offset;
    } of[REGISTER_COUNT];
};

void spills_find(struct spills *spills, struct binary *binary, uint64_t return_address);

#endif
