/* Turns a forked child into a daemon, as the node process and the keeper are. */
#ifndef ERGON_NODE_DAEMON_DETACH_H
#define ERGON_NODE_DAEMON_DETACH_H

#include <stddef.h>
#include <sys/types.h>

#define NODE_PROCESS_NAME "ergon-node"
#define KEEPER_NAME "ergon-keeper"

/* As fork(), but the child has every signal blocked until it has detached. */
pid_t detach_fork(void);

/* Keeps only the given descriptors open, and may renumber them. Overwrites the arguments of main(). */
void detach_from_rank(char *name, int *const *kept, size_t kept_count, char **environment);

#endif
