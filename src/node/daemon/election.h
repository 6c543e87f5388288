/* Decides who starts the node process of this user, run and host, and how the others reach it.
 *
 * The lock and the winner's socket are files in the run that only this user can open, so another user has
 * neither a lock to hold nor a queue to fill. */
#ifndef ERGON_NODE_DAEMON_ELECTION_H
#define ERGON_NODE_DAEMON_ELECTION_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

enum election_role {
    ELECTION_CLIENT,
    ELECTION_ONLY_CLIENT, /* no other will come, so the socket keeps no name */
    ELECTION_KEEPER,      /* it gets no connection, and -EAGAIN unless it wins */
};

struct election {
    enum election_role role;
    int connection;      /* to the node process, even if that is yet to be started */
    int listener;        /* the winner's; otherwise -1 */
    int lock;            /* likewise */
    char host[PATH_MAX]; /* its directory in the run */
    char path[PATH_MAX]; /* of the lock */
};

/* Returns 0, -EAGAIN while a winner is on its way in or out, or another negative errno. It never blocks, and
 * nor do the sockets. */
int election_hold(struct election *election, const char *run, uint64_t run_id, enum election_role role);

/* For a run that has been renamed. */
int election_follow(struct election *election, const char *run);

/* Returns a new connection of this user's, or -1 if the next is not one. */
int election_accept(const struct election *won);

/* Lets another be elected, and leaves nothing behind. */
void election_resign(struct election *won);

#endif
