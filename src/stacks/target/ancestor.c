#include "stacks/target/ancestor.h"

#include <errno.h>
#include <linux/sockios.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/file.h"

#define PATIENCE_MS 50

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

/* By descriptor: the last request had no answer in time. */
static atomic_bool is_late[1024];

static int send_parts(int socket, struct iovec parts[2], int fd, int flags)
{
    union control control = {{CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
    if (fd >= 0) {
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    return sendmsg(socket, &message, flags | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

/* Returns the size of the second part. */
static ssize_t receive_parts(int socket, struct iovec parts[2], int *fd, int flags)
{
    union control control = {0};
    struct msghdr message = {.msg_iov = parts,
                             .msg_iovlen = 2,
                             .msg_control = &control,
                             .msg_controllen = fd ? sizeof control : 0};
    ssize_t size = recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC);
    if (fd)
        *fd = -1;
    if (size < (ssize_t)parts[0].iov_len)
        return size < 0 ? -errno : -EPIPE;
    if (fd && control.header.cmsg_len == CMSG_LEN(sizeof *fd))
        memcpy(fd, CMSG_DATA(&control.header), sizeof *fd);
    return size - (ssize_t)parts[0].iov_len;
}

int ancestor_send_request(int ancestor, const struct ancestor_request *request, int answers)
{
    struct iovec parts[2] = {{(void *)request, sizeof *request}};
    return send_parts(ancestor, parts, answers, MSG_DONTWAIT);
}

int ancestor_receive_answer(int answers, struct ancestor_answer *answer, uint8_t *room, size_t room_size,
                            int *fd)
{
    struct iovec parts[2] = {{answer, sizeof *answer}, {room, room_size}};
    ssize_t size = receive_parts(answers, parts, fd, MSG_DONTWAIT);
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
    return (int)receive_parts(requests, parts, answers, 0);
}

int ancestor_send_answer(int answers, const struct ancestor_answer *answer, int fd, bool blocks)
{
    struct iovec parts[2] = {{(void *)answer, sizeof *answer},
                             {(void *)answer->snapshot.stack, answer->snapshot.stack_size}};
    return send_parts(answers, parts, fd, blocks ? 0 : MSG_DONTWAIT);
}
