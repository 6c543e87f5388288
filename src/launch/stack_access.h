/* The serving end of the socket by which the stack sampler has a command's threads read and stopped. Nothing
 * is started until the first request. */
#ifndef ERGON_LAUNCH_STACK_ACCESS_H
#define ERGON_LAUNCH_STACK_ACCESS_H

#include "launch/rank.h"

struct stack_access {
    int requests; /* call stack_access_serve() when it is readable; or -1 */
    int sampler_end;
    pid_t root;
    pid_t server;    /* a process that serves, or 0 */
    int server_life; /* hangs up when that ends */
    bool is_served_here;
};

/* Has the stacks of `pid` and its descendants sampled, if the plan asks for that. */
void stack_access_open(struct stack_access *access, struct rank *rank, const struct plan *plan, pid_t pid);

void stack_access_serve(struct stack_access *access);

/* Lets go of every thread, and stops none until the second call. Call it before consuming a child's stop. */
void stack_access_pause(const struct stack_access *access);
void stack_access_resume(const struct stack_access *access);

/* Call it before the command is reaped. */
void stack_access_close(struct stack_access *access);

#endif
