/* Passes the signals that are sent to ergon on to the command, unless it was sent them too. */
#ifndef ERGON_LAUNCH_SIGNAL_RELAY_H
#define ERGON_LAUNCH_SIGNAL_RELAY_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

#include "events/counters/orphans.h"

struct relay {
    int signals;   /* readable when one has come, SIGCHLD included */
    int interrupt; /* the last that asked ergon to stop, or 0 */
    sigset_t original_mask;
    pid_t witness;
    int witness_channel;
};

/* Blocks the signals. The command must be given `original_mask` back. Returns false and sets errno. */
bool relay_start(struct relay *relay);

/* Deals with one signal that has come. */
void relay_pass_on(struct relay *relay, const struct orphans *orphans);

/* Stops ergon by the signal that has stopped the command, so that the shell sees the job stop. Returns once
 * either is continued. */
void relay_mirror_stop(const struct relay *relay, pid_t command, int number);

void relay_stop(struct relay *relay);

sigset_t signal_set_of(int number);

#endif
