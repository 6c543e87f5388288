/* A message in two parts, and perhaps a descriptor, over a SOCK_SEQPACKET socket. Not for libergon. */
#ifndef ERGON_BASE_SOCKET_MESSAGE_H
#define ERGON_BASE_SOCKET_MESSAGE_H

#include <sys/types.h>
#include <sys/uio.h>

/* `fd` may be -1. Returns 0 or a negative errno, and raises no SIGPIPE. */
int socket_message_send(int socket, struct iovec parts[2], int fd, int flags);

/* `fd` may be NULL, and is -1 if none came. Returns the size of the second part, -EPIPE at the end or if the
 * first is cut short, or another negative errno. */
ssize_t socket_message_receive(int socket, struct iovec parts[2], int *fd, int flags);

#endif
