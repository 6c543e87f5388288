#include "base/hidden_child.h"

#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/pages.h"

#define STACK_SIZE (64 << 10)

/* Clang's ThreadSanitizer takes every clone() for a fork, and ends the program. */
#ifdef __GLIBC__
extern __typeof__(clone) __clone;
#define clone __clone
#endif

/* After a fork, the program's pages would all fault again. */
bool hidden_child_run(int (*work)(void *context), void *context)
{
    char *stack = pages_reserve(STACK_SIZE);
    sigset_t all;
    sigset_t saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    long child = stack ? clone(work, stack + STACK_SIZE, CLONE_VM | CLONE_VFORK, context) : -1;
    int status = 0;
    bool succeeded =
        child > 0 && syscall(SYS_wait4, child, &status, (long)__WCLONE, NULL) == child && !status;
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    pages_free(stack, STACK_SIZE);
    return succeeded;
}
