#include "events/deputy.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "events/launcher.h"
#include "format/layout.h"

#define STAT_PARENT 4
#define ANCESTORS_MAX 1024
#define PATIENCE_S 5

/* The first byte of a request, with which no text starts. The last two have PROCESS/FILE after it. */
enum request {
    REQUEST_PROCESS = 1,
    REQUEST_CREATE,
    REQUEST_REOPEN
};

struct answer {
    int error;
    char process[32]; /* the name of a new directory */
};

/* An answer with room for a descriptor. */
struct parcel {
    struct msghdr header;
    struct iovec data;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static void wrap(struct parcel *parcel, struct answer *answer)
{
    *parcel = (struct parcel){.data = {answer, sizeof *answer}};
    parcel->header.msg_iov = &parcel->data;
    parcel->header.msg_iovlen = 1;
    parcel->header.msg_control = parcel->control;
    parcel->header.msg_controllen = sizeof parcel->control;
}

/* Returns the descriptor that came with the answer, or -1. */
static int receive(int connection, struct answer *answer)
{
    struct parcel parcel;
    wrap(&parcel, answer);
    struct pollfd readable = {.fd = connection, .events = POLLIN};
    syscall(SYS_ppoll, &readable, 1L, &(struct timespec){.tv_sec = PATIENCE_S}, NULL, 0L);
    if (syscall(SYS_recvmsg, connection, &parcel.header, (long)MSG_CMSG_CLOEXEC) != sizeof *answer)
        return -1;
    const struct cmsghdr *control = CMSG_FIRSTHDR(&parcel.header);
    int fd = -1;
    if (control && control->cmsg_type == SCM_RIGHTS && control->cmsg_len == CMSG_LEN(sizeof fd))
        memcpy(&fd, CMSG_DATA(control), sizeof fd);
    return fd;
}

static int ask(const struct plan *plan, enum request request, const char *name, struct answer *answer)
{
    char message[96];
    snprintf(message, sizeof message, "%c%s", request, name);
    *answer = (struct answer){.error = -ENOTCONN};
    struct sockaddr_un address;
    long length = launcher_address(plan, &address);
    int connection =
        plan->launcher_pid ? socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0) : -1;
    struct ucred peer = {0};
    /* Anybody can take the socket's name once the launcher has gone. */
    bool asked = connection >= 0 && syscall(SYS_connect, connection, &address, length) == 0 &&
                 getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
                 (uint32_t)peer.pid == plan->launcher_pid &&
                 syscall(SYS_sendto, connection, message, strlen(message) + 1, MSG_NOSIGNAL, NULL, 0L) > 0;
    int fd = asked ? receive(connection, answer) : -1;
    file_close(connection);
    answer->process[sizeof answer->process - 1] = '\0';
    return fd;
}

int deputy_create_process(const struct plan *plan, char directory[PATH_MAX])
{
    struct answer answer;
    char host[PATH_MAX];
    file_close(ask(plan, REQUEST_PROCESS, "", &answer));
    int error = answer.error ? answer.error : layout_host_path(plan->run_directory, host);
    return error ? error : file_path(directory, "%s/%s", host, answer.process);
}

int deputy_open(const struct plan *plan, const char *path, bool create)
{
    const char *file = strrchr(path, '/');
    const char *process = file ? memrchr(path, '/', (size_t)(file - path)) : NULL;
    if (!process)
        return -EINVAL;
    struct answer answer;
    int fd = ask(plan, create ? REQUEST_CREATE : REQUEST_REOPEN, process + 1, &answer);
    return fd >= 0 ? fd : answer.error ? answer.error : -EMFILE;
}

static bool is_descendant(pid_t asker)
{
    char text[1024];
    uint64_t pid = (uint64_t)asker;
    for (int i = 0; i < ANCESTORS_MAX && file_read_text(text, sizeof text, "/proc/%d/stat", (int)pid) > 0;
         i++)
        if (file_stat_field(text, STAT_PARENT, &pid) && pid == (uint64_t)getpid())
            return true;
    return false;
}

static int open_for(const struct plan *plan, pid_t asker, const char *name, bool create)
{
    size_t length = strspn(name, "0123456789.");
    const char *file = name + length + 1;
    if (strtol(name, NULL, 10) != asker || name[length] != '/' ||
        (strcmp(file, LAYOUT_META) != 0 && fnmatch("[0-9]*-[0-9]*.seg", file, FNM_PATHNAME) != 0))
        return -EACCES;
    char host[PATH_MAX];
    char path[PATH_MAX];
    int error = layout_host_path(plan->run_directory, host);
    error = error ? error : file_path(path, "%s/%.*s", host, (int)length, name);
    int directory = error ? error : file_open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW, 0);
    if (directory < 0)
        return directory;
    int flags = O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | (create ? O_CREAT | O_EXCL : 0);
    int fd = openat(directory, file, flags, FILE_PRIVATE);
    error = -errno;
    file_close(directory);
    return fd < 0 ? error : fd;
}

static void send_answer(int connection, struct answer *answer, int fd)
{
    struct parcel parcel;
    wrap(&parcel, answer);
    struct cmsghdr *control = (struct cmsghdr *)parcel.control;
    control->cmsg_len = CMSG_LEN(sizeof fd);
    control->cmsg_level = SOL_SOCKET;
    control->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(control), &fd, sizeof fd);
    if (fd < 0)
        parcel.header.msg_controllen = 0;
    sendmsg(connection, &parcel.header, MSG_NOSIGNAL | MSG_DONTWAIT);
}

bool deputy_answer(const struct plan *plan, int connection, pid_t asker, const char *message)
{
    if (message[0] < REQUEST_PROCESS || message[0] > REQUEST_REOPEN)
        return false;
    struct answer answer = {.error = is_descendant(asker) ? 0 : -EACCES};
    int fd = -1;
    if (!answer.error && message[0] == REQUEST_PROCESS) {
        char directory[PATH_MAX];
        answer.error = layout_create_process(plan->run_directory, plan->run_id, asker, directory);
        text_copy(answer.process, sizeof answer.process, answer.error ? "" : strrchr(directory, '/') + 1);
    } else if (!answer.error) {
        fd = open_for(plan, asker, message + 1, message[0] == REQUEST_CREATE);
        answer.error = fd < 0 ? fd : 0;
    }
    send_answer(connection, &answer, fd);
    file_close(fd);
    return true;
}
