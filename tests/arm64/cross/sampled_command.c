/* Runs the node's stack sampler on a command, into the run `run`: sampled_command HERTZ COMMAND...
 * The whole `ergon` command needs libraries that the cross build lacks. As there, the sampler is the
 * command's sibling, and their parent serves it. */
#include <err.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "format/record/layout.h"
#include "stacks/sampler.h"
#include "stacks/stopping/ancestor_server.h"

static void await_exit(pid_t pid)
{
    poll(&(struct pollfd){(int)syscall(SYS_pidfd_open, pid, 0), POLLIN, 0}, 1, -1);
}

static _Noreturn void sample(const struct follow_request *request, int ancestor, int go)
{
    char run[PATH_MAX];
    uint64_t id;
    struct sample_writer *writer;
    if (layout_create_run("run", 0, run, &id) != 0 ||
        sample_writer_open(&writer, run, id, 1 << 20, 60 * NS_PER_S) != 0)
        errx(1, "cannot make the run");
    struct stack_sampler *sampler = stack_sampler_start(writer, false);
    if (!sampler)
        errx(1, "cannot start the sampler");
    stack_sampler_follow(sampler, request, ancestor);
    if (write(go, "", 1) != 1)
        err(1, "running the command");
    await_exit(request->pid);
    stack_sampler_stop(sampler);
    _exit(0);
}

int main(int count, char **arguments)
{
    int go[2];
    int ancestor[2];
    if (count < 3 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ancestor) != 0 || pipe(go) != 0)
        errx(1, "cannot start");
    pid_t child = fork();
    if (child == 0) {
        close(go[1]);
        if (read(go[0], &(char){0}, 1) == 1)
            execv(arguments[2], arguments + 2);
        err(127, "%s", arguments[2]);
    }
    pid_t sampler = fork();
    if (sampler == 0)
        sample(&(struct follow_request){.pid = child, .hertz = strtoul(arguments[1], NULL, 10)}, ancestor[1],
               go[1]);
    close(go[1]);
    ancestor_server_start(ancestor[0], child, true);
    await_exit(child);
    ancestor_server_stop();
    int status = 0;
    int sampler_status = 0;
    if (waitpid(sampler, &sampler_status, 0) != sampler || waitpid(child, &status, 0) != child)
        err(1, "running the command");
    _exit(status || sampler_status);
}
