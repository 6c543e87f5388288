/* Buffers that no link leads to any more, and that would hold their memory until the machine stops. */
#ifndef ERGON_FORMAT_STRAYS_H
#define ERGON_FORMAT_STRAYS_H

#include <stdint.h>

/* Removes those of a run's dead writers. The run must be at `directory`, or removed: if it was moved, its
 * links would not be found. `place` is as for buffer_create(). */
void strays_remove(const char *directory, uint64_t run_id, const char *place);

#endif
