/* An `ergon run` as a client of the node process: it starts one if there is none, and replaces one that dies.
 */
#ifndef ERGON_NODE_DAEMON_CLIENT_H
#define ERGON_NODE_DAEMON_CLIENT_H

#include <sys/types.h>

#include "node/daemon/daemon.h"

/* Set the first three, the connection to -1, and zero the rest. */
struct node_client {
    const struct node_settings *settings;
    uint32_t rank;
    int connection; /* -1 without a node process. Call node_client_attend() when it is readable */
    pid_t child;    /* a node process that this one started and has not reaped, or 0 */
    uint64_t connected_ns;
    unsigned early_deaths;
    bool is_ready;
    struct node_message follow; /* for the command that is running; its pid is 0 without one */
    int ancestor;
    pid_t own_sampler; /* a process that samples for this client alone, or 0 */
    int own_connection;
};

/* Returns once the node process is at work, or having said why it is not. */
void node_client_join(struct node_client *client);

/* Has a command's stacks sampled, and returns once they will be. `ancestor` is for target_new(), or -1; it is
 * borrowed until the next call, or until the client leaves. */
void node_client_follow(struct node_client *client, const struct follow_request *request, int ancestor);

/* Ends the samples of that command, and of any process that outlives it, at a time that has just passed. */
void node_client_unfollow(struct node_client *client, uint64_t end_ns);

/* Replaces a node process that has died, and has the new one follow the command. */
void node_client_attend(struct node_client *client);

/* The last client of a node waits for the node process to finish, unless a signal asks it to stop. Returns
 * NODE_OTHERS_REMAIN in that case too. It need not have joined. */
enum node_message_kind node_client_leave(struct node_client *client);

#endif
