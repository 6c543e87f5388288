/* An `ergon run` as a member of its node: it keeps a node process going, and starts one if there is none. */
#ifndef ERGON_NODE_MEMBER_H
#define ERGON_NODE_MEMBER_H

#include <sys/types.h>

#include "node/process.h"

struct member {
    const struct node_settings *settings;
    int connection; /* -1 without a node process. Call member_attend() when it is readable */
    pid_t child;    /* a node process that this one started and has not reaped, or 0 */
    uint64_t connected_ns;
    unsigned early_deaths;
    bool is_ready;
};

/* Returns once the node is being sampled, or having said why it is not. `settings` must outlive the member.
 */
void member_join(struct member *member, const struct node_settings *settings);

/* Replaces a node process that has died. */
void member_attend(struct member *member);

/* The last member of a node waits for the node process to finish, unless a signal asks it to stop. Returns
 * whether it was the last, and was not cut short. */
bool member_leave(struct member *member);

#endif
