/* Whoever has stopped a thread must live to let it go. So that is a small process of its own, which neither
 * the sampler's death nor that of `ergon run` affects. Only where Yama insists on an ancestor is it `ergon
 * run`. */
#include "launch/stack_access.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "node/daemon/detach.h"
#include "stacks/stopping/ancestor_server.h"
#include "stacks/stopping/stop_permission.h"

#define SERVER_NAME "thread-stopper" /* `pkill ergon` must not find it */
#define PAUSE_PATIENCE_NS (200 * NS_PER_MS)
#define EXIT_PATIENCE_MS 200

void stack_access_open(struct stack_access *access, struct rank *rank, const struct plan *plan, pid_t pid)
{
    *access = (struct stack_access){-1, -1, pid, .server_life = -1};
    int ends[2];
    if (plan->stacks && (!plan->pid || memory_may_be_read(pid, false)) &&
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0) {
        access->requests = ends[0];
        access->sampler_end = ends[1];
    }
    rank_sample_stacks(rank, plan, pid, access->sampler_end);
}

/* Sends a byte on `life` if it will serve. */
static _Noreturn void become_server(struct stack_access *access, int life)
{
    static char *nothing[] = {NULL};
    detach_from_rank(SERVER_NAME, (int *[]){&access->requests, &life}, 2, nothing);
    prctl(PR_SET_DUMPABLE, 0);
    ptrace(PTRACE_INTERRUPT, 0, 0L, 0L); /* a seccomp filter may kill for it */
    if (memory_may_be_read(access->root, false) && send(life, "", 1, MSG_NOSIGNAL) == 1) {
        ancestor_server_start(access->requests, access->root, true);
        ancestor_server_wait();
    }
    _exit(0);
}

void stack_access_serve(struct stack_access *access)
{
    int ends[2] = {-1, -1};
    pid_t child = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? detach_fork() : -1;
    if (child == 0)
        become_server(access, ends[1]);
    file_close(ends[1]);
    char byte;
    if (child > 0 && file_read(ends[0], &byte, 1) == 1) {
        access->server = child;
        access->server_life = ends[0];
        file_close(access->requests);
    } else {
        file_close(ends[0]);
        int status;
        bool may_stop = child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status);
        ancestor_server_start(access->requests, access->root, may_stop);
        access->is_served_here = true;
    }
    access->requests = -1;
}

void stack_access_pause(const struct stack_access *access)
{
    if (access->is_served_here)
        ancestor_server_pause(PAUSE_PATIENCE_NS);
}

void stack_access_resume(const struct stack_access *access)
{
    if (access->is_served_here)
        ancestor_server_resume();
}

void stack_access_close(struct stack_access *access)
{
    shutdown(access->sampler_end, SHUT_RDWR);
    if (access->is_served_here)
        ancestor_server_stop();
    /* It stays for as long as a thread that it holds is in a call. */
    if (access->server && poll(&(struct pollfd){access->server_life, POLLIN, 0}, 1, EXIT_PATIENCE_MS) > 0)
        waitpid(access->server, NULL, 0);
    file_close(access->server_life);
    file_close(access->requests);
    file_close(access->sampler_end);
}
