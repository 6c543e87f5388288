/* The measured process's place in its job. It is read at load, before the program can be changing variables.
 */
#ifndef ERGON_PROBE_PLACE_H
#define ERGON_PROBE_PLACE_H

#include <stdbool.h>

/* Under `ergon run -- mpirun app`, the launcher has no rank and each process reads its own. Returns as
 * place_is_recorded() does. */
bool place_find(void);

/* If --ranks leaves this process out, says so in the run and returns false. */
bool place_is_recorded(void);

#endif
