/* What the sampler asks of the `ergon run` above a program, over a SOCK_SEQPACKET pair. Each request brings
 * the socket for its answer, so any thread may ask. */
#ifndef ERGON_STACKS_TARGET_ANCESTOR_H
#define ERGON_STACKS_TARGET_ANCESTOR_H

#include <stdbool.h>
#include <sys/types.h>

#include "stacks/target/snapshot.h"

#define ANCESTOR_STACK_MAX 65536

enum ancestor_task {
    ANCESTOR_OPEN_MEMORY,      /* the answer brings /proc/PID/mem */
    ANCESTOR_SNAPSHOT_BLOCKED, /* as target_snapshot_blocked() */
    ANCESTOR_SNAPSHOT_RUNNING, /* as thread_stop_snapshot() */
    ANCESTOR_NOTE_DESCENDANT,  /* before it is orphaned; there is no answer */
};

struct ancestor_request {
    enum ancestor_task task;
    pid_t pid;
    pid_t tid;
    uint32_t stack_room;
    uint32_t minds_children; /* the answer is -EBUSY if child_hold_begin() refuses */
};

struct ancestor_answer {
    struct ancestor_request request;
    int error; /* -ECHILD if it is no descendant, or no longer one and that matters */
    struct snapshot snapshot;
    bool is_in_kernel;  /* these two are of a running thread */
    bool was_restarted; /* its system call has begun again, because of the stop */
    uint64_t cost_ns;   /* the CPU time of the worker that answers, since its last answer */
};

/* These return 0 or a negative errno. First, the sampler's end. */

/* It never blocks. */
int ancestor_send_request(int ancestor, const struct ancestor_request *request, int answers);

/* It never blocks. The stack goes into `room`. `fd` may be NULL; it is -1 if the answer brought none. */
int ancestor_receive_answer(int answers, struct ancestor_answer *answer, uint8_t *room, size_t room_size,
                            int *fd);

/* Does both, and returns the answer's error too. It waits only briefly, and not at all for an ancestor that
 * has left an earlier request unread: then it returns -EAGAIN. */
int ancestor_ask(int ancestor, const struct ancestor_request *request, struct ancestor_answer *answer,
                 uint8_t *room, int *fd);

/* The ancestor's end. It blocks, and returns -EPIPE once nobody has the other. Close `answers`. */
int ancestor_receive_request(int requests, struct ancestor_request *request, int *answers);

/* `fd` may be -1. */
int ancestor_send_answer(int answers, const struct ancestor_answer *answer, int fd, bool blocks);

#endif
