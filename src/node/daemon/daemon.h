/* The node process, `ergon-node`: one on each host of a run. It runs the sensors' sampler, the stack
 * sampler and the archiver for as long as an `ergon run` is connected to it as a client. */
#ifndef ERGON_NODE_DAEMON_DAEMON_H
#define ERGON_NODE_DAEMON_DAEMON_H

#include "node/daemon/election.h"
#include "node/daemon/message.h"
#include "node/settings.h"

/* Turns a child that was just forked into the node process. */
_Noreturn void node_process_run(const struct node_settings *settings, struct election *won);

#endif
