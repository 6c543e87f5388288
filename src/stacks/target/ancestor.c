#include "stacks/target/ancestor.h"

#include <errno.h>
#include <linux/sockios.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/socket_message.h"

#define PATIENCE_MS 50

/* By descriptor: the last request had no answer in time. */
static atomic_bool is_late[1024];

int ancestor_send_request(int ancestor, const struct ancestor_request *request, int answers)
{
    struct iovec parts[2] = {{(void *)request, sizeof *request}};
    return socket_message_send(ancestor, parts, answers, MSG_DONTWAIT);
}

int ancestor_receive_answer(int answers, struct ancestor_answer *answer, uint8_t *room, size_t room_size,
                            int *fd)
{
    struct iovec parts[2] = {{answer, sizeof *answer}, {room, room_size}};
    ssize_t size = socket_message_receive(answers, parts, fd, MSG_DONTWAIT);
    answer->snapshot.stack = room;
    answer->snapshot.stack_size = size < 0 ? 0 : (size_t)size;
    return size < 0 ? (int)size : 0;
}

int ancestor_ask(int ancestor, const struct ancestor_request *request, struct ancestor_answer *answer,
                 uint8_t *room, int *fd)
{
    atomic_bool *late = &is_late[(size_t)ancestor % ARRAY_SIZE(is_late)];
    int unread = 0;
    int ends[2];
    if ((*late && ioctl(ancestor, SIOCOUTQ, &unread) == 0 && unread) ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -EAGAIN;
    int error = ancestor_send_request(ancestor, request, ends[1]);
    file_close(ends[1]);
    if (!error) {
        *late = poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, PATIENCE_MS) == 0;
        error = ancestor_receive_answer(ends[0], answer, room, request->stack_room, fd);
    }
    file_close(ends[0]);
    return error ? -EAGAIN : answer->error;
}

int ancestor_receive_request(int requests, struct ancestor_request *request, int *answers)
{
    struct iovec parts[2] = {{request, sizeof *request}};
    return (int)socket_message_receive(requests, parts, answers, 0);
}

int ancestor_send_answer(int answers, const struct ancestor_answer *answer, int fd, bool blocks)
{
    struct iovec parts[2] = {{(void *)answer, sizeof *answer},
                             {(void *)answer->snapshot.stack, answer->snapshot.stack_size}};
    return socket_message_send(answers, parts, fd, blocks ? 0 : MSG_DONTWAIT);
}
