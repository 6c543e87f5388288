/* Frees the pools of dead writers, which would otherwise hold their memory until the machine stops. */
#ifndef ERGON_FORMAT_READ_ORPHAN_POOLS_H
#define ERGON_FORMAT_READ_ORPHAN_POOLS_H

#include <stdint.h>

/* Sweeps up after all of this user's runs, in the default places and in `place` if that is not empty. Records
 * that a run still lacks go into it, or to the disk if it is full or cannot be found.
 *
 * The run `run_id` must be at `directory`, or removed: if it was moved, its records would be lost. */
void orphan_pools_remove(const char *directory, uint64_t run_id, const char *place);

#endif
