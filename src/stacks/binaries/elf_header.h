/* The headers that say how an ELF file is loaded, from the file or from a process's memory. */
#ifndef ERGON_STACKS_BINARIES_ELF_HEADER_H
#define ERGON_STACKS_BINARIES_ELF_HEADER_H

#include <gelf.h>

#include "stacks/target/target.h"

#define SEGMENTS_MAX 32

struct elf_header {
    uint64_t fingerprint; /* of the first page */
    uint64_t address;     /* where it was found in memory */
    size_t segment_count;
    GElf_Phdr segments[SEGMENTS_MAX];
};

/* Each returns whether it is ELF. The second is given one of the file's mappings, and finds the nearest
 * header before it, which may be another file's. */
bool elf_header_of_file(struct elf_header *header, int fd);
bool elf_header_of_memory(struct elf_header *header, struct target *target, uint64_t start, uint64_t offset);

/* Whether a file whose first page is at `address` would have code from `offset` mapped at `start`. */
bool elf_header_explains(const struct elf_header *header, uint64_t address, uint64_t start, uint64_t offset);

#endif
