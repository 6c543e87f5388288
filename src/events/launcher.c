#include "events/launcher.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"

socklen_t launcher_address(const struct plan *plan, struct sockaddr_un *address)
{
    /* An abstract name, so that nothing is left behind and a change of user does not matter. */
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(address->sun_path + 1, sizeof address->sun_path - 1,
                          "ergon-%016" PRIx64 "-%" PRIu32, plan->run_id, plan->launcher_pid);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

bool launcher_tell(const struct plan *plan, const char *message)
{
    if (!plan->launcher_pid)
        return false;
    struct sockaddr_un address;
    socklen_t length = launcher_address(plan, &address);
    struct pollfd connection = {.fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                                .events = POLLIN};
    bool told = connection.fd >= 0 && syscall(SYS_connect, connection.fd, &address, length) == 0 &&
                syscall(SYS_sendto, connection.fd, message, strlen(message) + 1, MSG_NOSIGNAL, NULL, 0L) > 0;
    if (told)
        syscall(SYS_ppoll, &connection, 1L, &(struct timespec){.tv_sec = 1}, NULL, 0L);
    file_close(connection.fd);
    return told;
}
