/* Answers the requests of target/ancestor.h. A process has at most one server at a time. */
#ifndef ERGON_STACKS_STOPPING_ANCESTOR_SERVER_H
#define ERGON_STACKS_STOPPING_ANCESTOR_SERVER_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Starts threads that serve until the socket is shut down, only for `root` and its descendants. It takes over
 * the socket. While they hold a child of this process, wait() reports that child as CLD_TRAPPED, which the
 * caller must not consume. */
void ancestor_server_start(int requests, pid_t root, bool may_stop);

/* Waits for the socket's shutdown, and then for every thread of the program to be let go. */
void ancestor_server_wait(void);

/* Stops no more threads until the next call. Returns false if one is still held after `patience_ns`. */
bool ancestor_server_pause(uint64_t patience_ns);
void ancestor_server_resume(void);

/* Shuts the socket down and lets go of every thread, even if that leaves a call short. */
void ancestor_server_stop(void);

#endif
