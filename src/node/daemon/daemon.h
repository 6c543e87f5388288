/* The node process, `ergon-node`: one on each host of a run. It runs the sampler and the archiver for as long
 * as an `ergon run` is connected to it as a client. */
#ifndef ERGON_NODE_DAEMON_DAEMON_H
#define ERGON_NODE_DAEMON_DAEMON_H

#include "node/daemon/election.h"
#include "node/settings.h"

#define NODE_LACKS_SAMPLER 1
#define NODE_LACKS_ARCHIVER 2

/* A client is an `ergon run` with a connection to the node process. Each message is one of these. */
struct node_message {
    enum node_message_kind {
        /* From a client. Hanging up is as good as leaving, but gets no answer. */
        NODE_ARRIVE,
        NODE_LEAVE,
        /* To a client. */
        NODE_READY,
        NODE_OTHERS_REMAIN,
        NODE_FINISHED, /* but ranks remain on other nodes, or are yet to come */
        NODE_JOB_FINISHED,
        NODE_JOB_UNUSED, /* finished, and no rank's command started */
    } news;
    uint32_t rank;  /* from a client */
    uint32_t lacks; /* with NODE_READY, for the first client: what could not be started */
};

/* Turns a child that was just forked into the node process. */
_Noreturn void node_process_run(const struct node_settings *settings, struct election *won);

#endif
