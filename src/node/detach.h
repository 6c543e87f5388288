/* Cuts the node process loose from the rank that it was forked from. */
#ifndef ERGON_NODE_DETACH_H
#define ERGON_NODE_DETACH_H

#include "node/election.h"

#define NODE_PROCESS_NAME "ergon-node"

/* Keeps only the election's listener and lock open, and may renumber them. Overwrites the arguments of
 * main(). */
void detach_from_rank(struct election *won, char **environment);

#endif
