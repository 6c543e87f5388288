#include "probe/lock.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe/own_stack.h"
#include "probe/recorder.h"

#define SIGNAL_BIT(number) (1ULL << ((number)-1))

/* setuid() on another thread waits for this one of libc's own signals. */
#ifdef __GLIBC__
#define SIGNAL_OF_SETUID 33
#else
#define SIGNAL_OF_SETUID 34
#endif

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static _Thread_local uint32_t depth __attribute__((tls_model("initial-exec")));

/* pthread_sigmask() would leave out the signal of an asynchronous cancellation. */
void recorder_block_signals(sigset_t *saved)
{
    /* The kernel kills a thread that has blocked the signal of a fault, or of a seccomp trap. */
    static const uint64_t blocked =
        ~(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGNAL_OF_SETUID));
    syscall(SYS_rt_sigprocmask, (long)SIG_BLOCK, &blocked, saved, sizeof blocked);
}

void recorder_restore_signals(const sigset_t *saved)
{
    syscall(SYS_rt_sigprocmask, (long)SIG_SETMASK, saved, NULL, sizeof(uint64_t));
}

void recorder_lock(sigset_t *saved)
{
    if (saved && !depth)
        recorder_block_signals(saved);
    if (recorder.catch_up_with_fork)
        recorder.catch_up_with_fork();
    if (depth++ == 0)
        pthread_mutex_lock(&lock);
}

void recorder_unlock(const sigset_t *saved)
{
    if (depth > 1) {
        depth--;
        return;
    }
    sigset_t mask;
    if (saved)
        memcpy(&mask, saved, sizeof(uint64_t));
    pthread_mutex_unlock(&lock);
    depth--;
    if (saved)
        recorder_restore_signals(&mask);
}

void recorder_run_locked(void (*work)(void *context), void *context)
{
    sigset_t saved;
    recorder_lock(&saved);
    stack_run_aside(work, context);
    recorder_unlock(&saved);
}

bool recorder_is_reentered(void)
{
    return depth != 0;
}

void recorder_forget_holder(void)
{
    if (depth)
        return;
    pthread_mutex_init(&lock, NULL);
    stack_forget_user();
}
