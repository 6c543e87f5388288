/* How a probe reaches `ergon run`: it connects, sends one message, and waits for the hang-up.
 *
 * An empty message says that spans are starting, so the launcher must give up its scarce counters. Any other
 * is a request of deputy.h, or says what could not be recorded. */
#ifndef ERGON_EVENTS_LAUNCHER_H
#define ERGON_EVENTS_LAUNCHER_H

#include <sys/socket.h>
#include <sys/un.h>

#include "events/plan.h"

#define LAUNCHER_MESSAGE_SIZE 512

socklen_t launcher_address(const struct plan *plan, struct sockaddr_un *address);

/* Returns within a second, with whether there was a launcher to tell. */
bool launcher_tell(const struct plan *plan, const char *message);

#endif
