/* A child process that the program cannot notice: it sends no SIGCHLD, and wait() does not see it. */
#ifndef ERGON_BASE_HIDDEN_CHILD_H
#define ERGON_BASE_HIDDEN_CHILD_H

#include <stdbool.h>

/* Waits while such a child runs `work`, in this process's memory and with all signals blocked. Returns
 * whether that returned 0. It must not call exec, which would give the child an exit signal. */
bool hidden_child_run(int (*work)(void *context), void *context);

#endif
