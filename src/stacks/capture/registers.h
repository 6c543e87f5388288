/* From the registers and the stack in a perf sample to a snapshot. */
#ifndef ERGON_STACKS_CAPTURE_REGISTERS_H
#define ERGON_STACKS_CAPTURE_REGISTERS_H

#include "stacks/capture/rings.h"
#include "stacks/target/snapshot.h"

/* For sample_regs_user. */
uint64_t registers_mask(void);

/* The snapshot points into the record. Of a 32-bit program it has only the address. Returns false if the
 * thread has no user mode. */
bool registers_read(const struct record *sample, struct snapshot *snapshot);

#endif
