/* The processes of MPI_Comm_spawn() get the launcher's environment, which lacks ergon's variables if the
 * launcher started ergon. So they are started by way of a script that sets those. */
#ifndef ERGON_HOOKS_MPI_SPAWN_H
#define ERGON_HOOKS_MPI_SPAWN_H

#include <stdbool.h>

#include "hooks/core/wrapper.h"

/* A directory that every node has. `ergon run` sets it only if a launcher has started it. */
#define SPAWN_VARIABLE "ERGON_SPAWN_DIRECTORY"

/* Passes a call of MPI_Comm_spawn(), or of MPI_Comm_spawn_multiple(), on to `call`. */
long mpi_spawn(wrapper_handler *call, const struct wrapper *wrapper, long *words, bool is_multiple);

#endif
