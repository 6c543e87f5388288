/* ergon's own threads, in the command or a device backend. Not for libergon. */
#ifndef ERGON_BASE_THREADS_BACKGROUND_THREAD_H
#define ERGON_BASE_THREADS_BACKGROUND_THREAD_H

#include <pthread.h>
#include <signal.h>

/* It starts with every signal blocked: those are for the threads that wait for them. With no `thread` to
 * fill in, it is detached. Returns 0 or a negative errno. */
static inline int background_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all;
    sigset_t saved;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &saved);
    pthread_t detached;
    int error = pthread_create(thread ? thread : &detached, NULL, run, argument);
    if (!error && !thread)
        pthread_detach(detached);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    return -error;
}

#endif
