/* Where functions start and end according to .eh_frame, which strip leaves in place. */
#ifndef ERGON_STACKS_SYMBOLS_FUNCTION_BOUNDS_H
#define ERGON_STACKS_SYMBOLS_FUNCTION_BOUNDS_H

#include "stacks/binaries/binary.h"

struct function_bounds {
    uint64_t start;
    uint64_t end;
};

/* Returns the last function that starts at or before an address, and may end before it; or zeros. */
struct function_bounds function_bounds_before(struct binary *binary, Elf *elf, uint64_t address);

#endif
