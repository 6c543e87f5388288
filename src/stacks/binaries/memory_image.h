/* Makes an ELF file of what is in memory. Each returns a memfd, or -1. */
#ifndef ERGON_STACKS_BINARIES_MEMORY_IMAGE_H
#define ERGON_STACKS_BINARIES_MEMORY_IMAGE_H

#include "stacks/binaries/mapped_file.h"

/* All 64-bit processes have the same vDSO as ours. */
int memory_image_of_vdso(void);

/* It has the unwinding rules and the dynamic symbols, but no sections, and no code if it is large. Takes its
 * size out of `*room`, or fails. */
int memory_image_of_mapping(struct target *target, const struct mapping_event *event, uint64_t *room);

#endif
