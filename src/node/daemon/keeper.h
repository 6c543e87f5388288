/* The keeper is a background process, `ergon-keeper`, that does the work of `ergon run` when there is none:
 * after it has returned while processes that it started live on, or under ERGON=1. It opens files for
 * processes that cannot, saves and frees the buffers of dead ones, and keeps the run within --max-size. */
#ifndef ERGON_NODE_DAEMON_KEEPER_H
#define ERGON_NODE_DAEMON_KEEPER_H

#include "node/daemon/daemon.h"
#include "node/daemon/live_writers.h"

/* What `ergon run` knows of its keeper, which sleeps until keeper_release() or until `ergon run` dies. */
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
