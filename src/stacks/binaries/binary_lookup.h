/* What an address space asks of the set of binaries. Only the thread that takes samples may call these. */
#ifndef ERGON_STACKS_BINARIES_BINARY_LOOKUP_H
#define ERGON_STACKS_BINARIES_BINARY_LOOKUP_H

#include "stacks/binaries/binary.h"
#include "stacks/binaries/mapped_file.h"

/* Returns a copy that lives as long as the set, without the kernel's " (deleted)". */
const char *binaries_keep_path(struct binaries *binaries, const char *path);

/* Returns NULL for generated code. The event's path is one that was kept. If the file cannot be read, its own
 * addresses are offsets in it. */
struct binary *binaries_find(struct binaries *binaries, struct target *target, pid_t parent,
                             const struct mapping_event *event, uint64_t *bias);

#endif
