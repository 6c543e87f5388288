/* Takes a snapshot of a running thread by stopping it for a moment, and undoes what the stop did to it. */
#ifndef ERGON_STACKS_STOPPING_THREAD_STOP_H
#define ERGON_STACKS_STOPPING_THREAD_STOP_H

#include <stdatomic.h>

#include "stacks/stopping/tracee.h"
#include "stacks/target/ancestor.h"

#define SANITIZER_MEMORY_MIN (1ULL << 41) /* a process that is smaller has no LeakSanitizer */

struct thread_stop {
    struct tracee tracee;
    struct system_call call;
    bool is_held;
};

/* Fills in the answer to a request. Its error is -EAGAIN if the thread does not run or has another tracer,
 * -EBUSY, -EPERM, or -ESRCH. It waits until the thread gets a CPU, and leaves the kernel. The thread has been
 * let go when this returns, unless the stop `is_held`. */
void thread_stop_snapshot(struct thread_stop *stop, struct target *target, struct ancestor_answer *answer,
                          uint8_t *room);

/* Lets go of a thread that is held, once the call that it was in is complete, which may take long. Returns
 * false if the calling thread must now exit, which is the only way to let go of one that has died. */
bool thread_stop_release(struct thread_stop *stop, const atomic_bool *must_leave);

/* Whether SIGCHLD has its default action. */
bool drops_sigchld(const struct proc_stat *stat);

/* Whether it gives EINTR even for a signal that has no handler, as epoll_wait() does. */
bool call_fails_at_any_wakeup(long number);

#endif
