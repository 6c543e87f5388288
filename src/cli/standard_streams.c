/* The standard streams, which may be closed, or pipes whose reader has gone. */
#include "cli/commands.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"

void streams_hold_closed(void)
{
    /* It is opened the wrong way round, so that using it fails as before. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            file_open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY, 0);
}

void streams_end_with_reader(void)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGPIPE);
    signal(SIGPIPE, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
}

bool streams_finish(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return true;
    /* The write that failed may be long past, and its errno gone. */
    int error = errno;
    struct pollfd output = {.fd = STDOUT_FILENO};
    if (error != EPIPE && poll(&output, 1, 0) <= 0)
        log_message("cannot write to standard output: %s", strerror(error));
    return false;
}
