/* Makes an ELF file of what is in memory. Each returns a memfd, or -1. One that is given `room` takes its
 * size out of that. */
#ifndef ERGON_STACKS_BINARIES_MEMORY_IMAGE_H
#define ERGON_STACKS_BINARIES_MEMORY_IMAGE_H

#include "stacks/binaries/elf_header.h"

/* All 64-bit processes have the same vDSO as ours. */
int memory_image_of_vdso(void);

/* On NFS and FUSE, a deleted file that is still open keeps a hidden name, and its directory cannot be
 * removed. So this copies a file there that was written after `since_wall_ns`, as a temporary one would be.
 */
int memory_image_of_temporary(int fd, uint64_t since_wall_ns, uint64_t *room);

/* `header` is from memory. The image has the unwinding rules and the dynamic symbols, but no sections, and no
 * code if it is large. */
int memory_image_of_mapping(struct target *target, const struct elf_header *header, uint64_t *room);

#endif
