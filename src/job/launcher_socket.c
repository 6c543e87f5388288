#include "job/launcher_socket.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/filter.h>
#include <poll.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "format/record/layout.h"

/* A secret and a body, with room for a descriptor or the sender's credentials. */
struct datagram {
    struct msghdr header;
    struct iovec parts[2];
    uint64_t secret; /* big-endian, as a socket filter reads it */
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
};

static void wrap(struct datagram *datagram, uint64_t secret, void *body, size_t size, size_t control_size)
{
    *datagram = (struct datagram){.parts = {{&datagram->secret, sizeof secret}, {body, size}},
                                  .secret = htobe64(secret)};
    datagram->header.msg_iov = datagram->parts;
    datagram->header.msg_iovlen = ARRAY_SIZE(datagram->parts);
    datagram->header.msg_control = datagram->control;
    datagram->header.msg_controllen = control_size;
}

static void take_control(struct datagram *datagram, int type, void *data, size_t size)
{
    const struct cmsghdr *control = CMSG_FIRSTHDR(&datagram->header);
    if (control && control->cmsg_type == type && control->cmsg_len == CMSG_LEN(size))
        memcpy(data, CMSG_DATA(control), size);
}

/* An abstract name leaves nothing behind, and outlasts a change of user or root. */
static socklen_t address_of(const struct plan *plan, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "ergon-%016" PRIx64,
                          plan->channel.name);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

static int open_socket(void)
{
    return socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

/* Here and below, libc's wrappers would be cancellation points. */
static bool await(int fd, short event, struct timespec *time_left)
{
    long ready;
    while ((ready = syscall(SYS_ppoll, &(struct pollfd){fd, event, 0}, 1L, time_left, NULL, 0L)) < 0 &&
           errno == EINTR)
        continue;
    return ready > 0;
}

static bool connect_to(const struct plan *plan, int fd)
{
    struct sockaddr_un address;
    long length = address_of(plan, &address);
    return syscall(SYS_connect, fd, &address, length) == 0;
}

bool launcher_is_there(const struct plan *plan)
{
    int fd = open_socket();
    bool is_there = connect_to(plan, fd);
    file_close(fd);
    return is_there;
}

static bool send_request(const struct plan *plan, int fd, const char *text, struct timespec *time_left)
{
    struct sockaddr address = {.sa_family = AF_UNIX};
    /* Once connected it hears nobody else. Binding with no name has the kernel choose one. */
    if (!connect_to(plan, fd) || bind(fd, &address, sizeof address.sa_family) != 0)
        return false;
    struct datagram datagram;
    wrap(&datagram, plan->channel.request_secret, (char *)text, strlen(text), 0);
    while (syscall(SYS_sendmsg, fd, &datagram.header, (long)MSG_NOSIGNAL) < 0)
        if (errno != EAGAIN || !await(fd, POLLOUT, time_left))
            return false;
    return true;
}

static int receive_answer(const struct plan *plan, int fd, struct launcher_answer *answer)
{
    struct datagram datagram;
    int given = -1;
    wrap(&datagram, 0, answer, sizeof *answer, CMSG_LEN(sizeof given));
    long size = syscall(SYS_recvmsg, fd, &datagram.header, (long)MSG_CMSG_CLOEXEC);
    take_control(&datagram, SCM_RIGHTS, &given, sizeof given);
    answer->text[sizeof answer->text - 1] = '\0';
    /* Anybody can take the name once its owner has gone. */
    if (size == sizeof datagram.secret + sizeof *answer &&
        be64toh(datagram.secret) == plan->channel.answer_secret)
        return given;
    file_close(given);
    answer->error = -ENOTCONN;
    return -1;
}

int launcher_ask(const struct plan *plan, const char *text, unsigned patience_s,
                 struct launcher_answer *answer)
{
    struct timespec time_left = {.tv_sec = patience_s};
    int fd = plan->channel.name ? open_socket() : -1;
    bool is_sent = fd >= 0 && send_request(plan, fd, text, &time_left);
    *answer = (struct launcher_answer){.error = is_sent ? -ETIMEDOUT : -ENOTCONN};
    int given = is_sent && await(fd, POLLIN, &time_left) ? receive_answer(plan, fd, answer) : -1;
    file_close(fd);
    return given;
}

bool launcher_tell(const struct plan *plan, const char *text)
{
    struct launcher_answer answer;
    file_close(launcher_ask(plan, text, 2, &answer));
    return !answer.error || answer.error == -ETIMEDOUT;
}

/* So that a stranger cannot fill the queue either. */
static void drop_strangers(int fd, uint64_t secret)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, secret >> 32, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 4), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)secret, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, UINT32_MAX), BPF_STMT(BPF_RET | BPF_K, 0),
    };
    struct sock_fprog program = {ARRAY_SIZE(code), code};
    setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program);
}

int launcher_listen(struct plan *plan)
{
    plan->channel = (struct plan_channel){.name = layout_random_id(),
                                          .request_secret = layout_random_id(),
                                          .answer_secret = layout_random_id()};
    struct sockaddr_un address;
    socklen_t length = address_of(plan, &address);
    int fd = open_socket();
    drop_strangers(fd, plan->channel.request_secret);
    if (setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, (struct sockaddr *)&address, length) == 0)
        return fd;
    file_close(fd);
    return -1;
}

bool launcher_receive(const struct plan *plan, int socket, struct launcher_request *request)
{
    *request = (struct launcher_request){0};
    struct datagram datagram;
    struct ucred sender = {0};
    wrap(&datagram, 0, request->text, sizeof request->text - 1, CMSG_SPACE(sizeof sender));
    datagram.header.msg_name = &request->from;
    datagram.header.msg_namelen = sizeof request->from;
    if (recvmsg(socket, &datagram.header, MSG_DONTWAIT) < 0)
        return false;
    take_control(&datagram, SCM_CREDENTIALS, &sender, sizeof sender);
    request->pid = sender.pid;
    request->from_size = datagram.header.msg_namelen;
    /* A sandbox's kernel may have no socket filters. */
    return be64toh(datagram.secret) == plan->channel.request_secret;
}

void launcher_reply(const struct plan *plan, int socket, struct launcher_request *request,
                    struct launcher_answer *answer, int fd)
{
    struct datagram datagram;
    wrap(&datagram, plan->channel.answer_secret, answer, sizeof *answer, fd < 0 ? 0 : CMSG_SPACE(sizeof fd));
    datagram.header.msg_name = &request->from;
    datagram.header.msg_namelen = request->from_size;
    struct cmsghdr *control = (struct cmsghdr *)datagram.control;
    control->cmsg_len = CMSG_LEN(sizeof fd);
    control->cmsg_level = SOL_SOCKET;
    control->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(control), &fd, sizeof fd);
    sendmsg(socket, &datagram.header, MSG_NOSIGNAL | MSG_DONTWAIT);
}
