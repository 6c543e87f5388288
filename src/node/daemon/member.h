/* An `ergon run` as a member of its node: it keeps a node process going, and starts one if there is none. */
#ifndef ERGON_NODE_DAEMON_MEMBER_H
#define ERGON_NODE_DAEMON_MEMBER_H

#include <sys/types.h>

#include "node/daemon/daemon.h"

/* Set the first three, the connection to -1, and zero the rest. */
struct member {
    const struct node_settings *settings;
    uint32_t rank;
    int connection; /* -1 without a node process. Call member_attend() when it is readable */
    pid_t child;    /* a node process that this one started and has not reaped, or 0 */
    uint64_t connected_ns;
    unsigned early_deaths;
    bool is_ready;
};

/* Returns once the node is being sampled, or having said why it is not.
 */
void member_join(struct member *member);

/* Replaces a node process that has died. */
void member_attend(struct member *member);

/* The last member of a node waits for the node process to finish, unless a signal asks it to stop. Returns
 * NODE_OTHERS_REMAIN in that case too. It need not have joined. */
enum node_news member_leave(struct member *member);

#endif
