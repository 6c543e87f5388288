/* How libergon reaches `ergon run`, or the keeper that replaces it: one datagram each way.
 *
 * The socket has an abstract name, which any user can see. So a request starts with a secret from the plan,
 * without which the kernel drops it, and an answer has another.
 *
 * An empty text says that spans are starting, so the launcher must give up its hardware counters. Any other
 * text is a request of file_broker.h, or says what could not be recorded. */
#ifndef ERGON_JOB_LAUNCHER_SOCKET_H
#define ERGON_JOB_LAUNCHER_SOCKET_H

#include <sys/socket.h>
#include <sys/un.h>

#include "plan/plan.h"

#define LAUNCHER_MESSAGE_SIZE 512
#define LAUNCHER_LOSSES_MAX 100 /* that are recorded */

struct launcher_answer {
    int error;     /* 0 or a negative errno */
    char text[32]; /* such as the name of a new directory */
};

/* Returns the descriptor that came with the answer, or -1. The error is -ENOTCONN if there is nobody to ask,
 * and -ETIMEDOUT if the request was sent but not answered in time. */
int launcher_ask(const struct plan *plan, const char *text, unsigned patience_s,
                 struct launcher_answer *answer);

/* Returns within two seconds, with whether anybody has taken the text. */
bool launcher_tell(const struct plan *plan, const char *text);

bool launcher_is_there(const struct plan *plan);

/* The other end. */

struct launcher_request {
    pid_t pid;
    char text[LAUNCHER_MESSAGE_SIZE];
    struct sockaddr_un from;
    socklen_t from_size;
};

/* Chooses the plan's socket and secrets. Returns the socket, which never blocks, or -1. */
int launcher_listen(struct plan *plan);

/* Returns false if no request is waiting. */
bool launcher_receive(const struct plan *plan, int socket, struct launcher_request *request);

/* Sends a copy of `fd` too, unless it is negative. */
void launcher_reply(const struct plan *plan, int socket, struct launcher_request *request,
                    struct launcher_answer *answer, int fd);

#endif
