/* The keeper stands in for `ergon run` while processes outlive it, or under ERGON=1 where there is none. It
 * opens files for those that cannot, frees the buffers of the dead, and holds the run to its size. */
#ifndef ERGON_NODE_DAEMON_KEEPER_H
#define ERGON_NODE_DAEMON_KEEPER_H

#include "node/daemon/daemon.h"
#include "node/daemon/live_writers.h"

/* An `ergon run`'s hold on its keeper, which sleeps until it is released or that process dies. */
struct keeper {
    int socket;   /* of job/launcher_socket.h, or -1. The launcher answers it until the release */
    int lifeline; /* -1 without a keeper */
    pid_t pid;
};

/* Fills in the plan's channel. */
void keeper_start(struct keeper *keeper, struct plan *plan, const struct node_settings *settings);

/* Returns whether the keeper stays, for processes that outlive the command. Otherwise it has been reaped. */
bool keeper_release(struct keeper *keeper);

/* Turns a child that was just forked into a keeper. `lifeline` is -1 for one that starts at once. */
_Noreturn void keeper_run(struct plan *plan, const struct node_settings *settings,
                          struct live_writers writers, int socket, int lifeline);

#endif
