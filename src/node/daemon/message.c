#include "node/daemon/message.h"

#include <errno.h>

#include "base/socket_message.h"

void node_message_send(int connection, const struct node_message *message, int fd)
{
    socket_message_send(connection, (struct iovec[2]){{(void *)message, sizeof *message}}, fd, 0);
}

int node_message_receive(int connection, struct node_message *message, int *fd)
{
    struct iovec parts[2] = {{message, sizeof *message}};
    ssize_t result = socket_message_receive(connection, parts, fd, 0);
    /* A peer that dies with news unread gives this once, ahead of what it had sent. */
    return (int)(result == -ECONNRESET ? socket_message_receive(connection, parts, fd, 0) : result);
}
