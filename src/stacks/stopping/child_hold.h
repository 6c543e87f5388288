/* The kernel drops a SIGCHLD that has no handler, but not while the child's parent is traced. A traced
 * child's end is reported to its tracer first. So tracing the children, which does not wake them, puts it
 * off. */
#ifndef ERGON_STACKS_STOPPING_CHILD_HOLD_H
#define ERGON_STACKS_STOPPING_CHILD_HOLD_H

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <sys/types.h>

#define HELD_CHILDREN_MAX 64

struct child_hold {
    pid_t children[HELD_CHILDREN_MAX];
    size_t count;
    bool has_all;
    pthread_t tracer;
    sem_t has_begun;
    sem_t may_end;
};

/* Returns false, and holds none, unless all of the thread's children rest and can be traced without harm. */
bool child_hold_begin(struct child_hold *hold, pid_t pid, pid_t tid);

/* Also takes one that is all zeros. */
void child_hold_end(struct child_hold *hold);

#endif
