/* Threads that help the ergon command. Not for libergon. */
#ifndef ERGON_BASE_HELPER_H
#define ERGON_BASE_HELPER_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

/* It starts with every signal blocked: those are for the threads that wait for them. */
static inline bool helper_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all;
    sigset_t saved;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &saved);
    bool started = pthread_create(thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    return started;
}

#endif
