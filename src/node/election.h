/* Decides who starts the node process of this user, run and host, and how the others reach it.
 *
 * The lock is on a file in the run that only this user can open. The winner listens on a socket with a random
 * name, which it writes there, so another user has neither a lock to hold nor a name to take first. */
#ifndef ERGON_NODE_ELECTION_H
#define ERGON_NODE_ELECTION_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct election {
    bool is_member;
    int connection;      /* to the node process, even if that is yet to be started */
    int listener;        /* the winner's; otherwise -1 */
    int lock;            /* the winner's, if the filesystem has locks; otherwise -1 */
    char host[PATH_MAX]; /* its directory in the run */
    char path[PATH_MAX]; /* of the lock */
};

/* Returns 0, -EAGAIN while a winner is on its way in or out, or another negative errno. It never blocks, and
 * nor do the sockets. A caller that is no member gets no connection, and -EAGAIN unless it wins. */
int election_hold(struct election *election, const char *run, uint64_t run_id, bool is_member);

/* For a run that has been renamed. */
int election_follow(struct election *election, const char *run);

/* Returns a new connection of this user's, or -1 if none is waiting. */
int election_accept(const struct election *won);

/* Lets another be elected, and leaves nothing behind. */
void election_resign(struct election *won);

#endif
