/* What passes between the node process and its clients. A client is an `ergon run` with a connection to it.
 */
#ifndef ERGON_NODE_DAEMON_MESSAGE_H
#define ERGON_NODE_DAEMON_MESSAGE_H

#include "stacks/tasks/follow_request.h"

#define NODE_LACKS_SAMPLER 1
#define NODE_LACKS_ARCHIVER 2
#define NODE_LACKS_STACKS 4

struct node_message {
    enum node_message_kind {
        /* From a client. Hanging up is as good as leaving, but gets no answer. */
        NODE_ARRIVE,
        NODE_FOLLOW,   /* it may bring a socket, for target_new() */
        NODE_UNFOLLOW, /* the request has its end; there is no answer */
        NODE_LEAVE,
        /* To a client. */
        NODE_READY,
        NODE_FOLLOWING,
        NODE_CANNOT_FOLLOW, /* the client's ids or times mean something else here */
        NODE_OTHERS_REMAIN,
        NODE_FINISHED, /* but ranks remain on other nodes, or are yet to come */
        NODE_JOB_FINISHED,
        NODE_JOB_UNUSED, /* finished, and no rank's command started */
    } news;
    uint32_t rank;  /* from a client */
    uint32_t lacks; /* with NODE_FOLLOWING, and the first client's NODE_READY: what could not be started */

    /* With NODE_FOLLOW and NODE_UNFOLLOW. */
    struct follow_request request;
    uint64_t pid_namespace;
    uint64_t clock_offset_ns;
};

/* `fd` may be -1. */
void node_message_send(int connection, const struct node_message *message, int fd);

/* Returns 0, or a negative errno as socket_message_receive() does. `fd` may be NULL. */
int node_message_receive(int connection, struct node_message *message, int *fd);

#endif
