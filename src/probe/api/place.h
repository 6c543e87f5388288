/* The measured process's place in its job. It is read at load, before the program can be changing variables.
 */
#ifndef ERGON_PROBE_API_PLACE_H
#define ERGON_PROBE_API_PLACE_H

#include <stdbool.h>

/* Under `ergon run -- mpirun app`, or `srun ergon run -- torchrun`, each process reads its own rank.
 * Returns as place_is_recorded() does. */
bool place_find(void);

/* Whether the process has a rank that `ergon run` does not have, and so cannot record. */
bool place_is_own(void);

/* If --ranks leaves this process out, says so in the run and returns false. */
bool place_is_recorded(void);

#endif
