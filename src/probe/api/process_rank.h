/* The measured process's rank in its job. It is read at load, before the program can change the variables. */
#ifndef ERGON_PROBE_API_PROCESS_RANK_H
#define ERGON_PROBE_API_PROCESS_RANK_H

#include <stdbool.h>

/* Under `ergon run -- mpirun app`, or `srun ergon run -- torchrun`, each process reads its own rank.
 * Returns as process_rank_is_recorded() does. */
bool process_rank_find(void);

/* Whether the process has a rank that `ergon run` does not have, and so cannot record. */
bool process_rank_is_own(void);

/* If --ranks leaves this process out, says so in the run and returns false. */
bool process_rank_is_recorded(void);

#endif
