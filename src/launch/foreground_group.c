#include "launch/foreground_group.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

static bool leads_job(void)
{
    return getpgrp() == getpid();
}

bool foreground_is_split(pid_t command)
{
    return leads_job() && getpgid(command) == command && getsid(command) == getsid(0);
}

static bool is_pipe(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode);
}

struct foreground foreground_open(void)
{
    int terminal = leads_job() ? file_open("/dev/tty", O_RDONLY | O_NONBLOCK, 0) : -1;
    return (struct foreground){terminal < 0 ? -1 : terminal,
                               is_pipe(STDOUT_FILENO) || is_pipe(STDERR_FILENO)};
}

void foreground_hand_on(struct foreground *foreground, pid_t command)
{
    if (foreground->terminal < 0 || !foreground_is_split(command))
        return;
    pid_t holder = tcgetpgrp(foreground->terminal);
    if (holder == command)
        foreground->is_withheld = false;
    /* It may have stopped already, for using the terminal without it. */
    if (holder == getpgrp() && !foreground->is_withheld && tcsetpgrp(foreground->terminal, command) == 0)
        kill(-command, SIGCONT);
}

void foreground_close(struct foreground *foreground, pid_t command)
{
    if (foreground->terminal >= 0 && tcgetpgrp(foreground->terminal) == command)
        tcsetpgrp(foreground->terminal, getpgrp());
    file_close(foreground->terminal);
}
