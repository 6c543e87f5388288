#include "cli/launch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/heap.h"
#include "base/log.h"
#include "cli/commands.h"
#include "events/totals.h"

/* As a shell has them. */
#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND 127

struct child {
    pid_t pid;
    int channel; /* a byte lets it exec; it answers with an errno if that fails */
    int signals;
    int listener;
    int interrupt;
    sigset_t original_mask;
    struct totals *totals;
};

/* The signals whose handling ergon changes for itself. Every pass gets them as ergon got them. */
static struct {
    int number;
    sighandler_t handler;
} inherited[] = {{.number = SIGCHLD}, {.number = SIGPIPE}, {.number = SIGXFSZ}};

static void remember_inherited(void)
{
    static bool remembered;
    struct sigaction action;
    for (size_t i = 0; !remembered && i < ARRAY_SIZE(inherited); i++)
        if (sigaction(inherited[i].number, NULL, &action) == 0)
            inherited[i].handler = action.sa_handler;
    remembered = true;
}

static _Noreturn void become_command(char **command, int channel)
{
    char go;
    if (read(channel, &go, 1) == 1) {
        execvp(command[0], command);
        int error = errno;
        send(channel, &error, sizeof error, MSG_NOSIGNAL);
    }
    _exit(EXIT_RUN_FAILED);
}

/* The child waits before its exec, so that counters can be attached to it. */
static bool fork_child(struct child *child, char **command)
{
    static const int watched[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < ARRAY_SIZE(watched); i++)
        sigaddset(&signals, watched[i]);
    sigprocmask(SIG_BLOCK, &signals, &child->original_mask);
    /* With SIGCHLD ignored there would be no status to wait for. */
    signal(SIGCHLD, SIG_DFL);

    int ends[2];
    child->signals = signalfd(-1, &signals, SFD_CLOEXEC);
    if (child->signals < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    child->pid = fork();
    if (child->pid == 0) {
        close(ends[0]);
        for (size_t i = 0; i < ARRAY_SIZE(inherited); i++)
            signal(inherited[i].number, inherited[i].handler);
        sigprocmask(SIG_SETMASK, &child->original_mask, NULL);
        become_command(command, ends[1]);
    }
    close(ends[1]);
    child->channel = ends[0];
    return child->pid > 0;
}

static int listen_for_first_span(const struct plan *plan)
{
    struct sockaddr_un address;
    socklen_t length = totals_address(plan, &address);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener >= 0 && bind(listener, (struct sockaddr *)&address, length) == 0 &&
        listen(listener, SOMAXCONN) == 0)
        return listener;
    file_close(listener);
    return -1;
}

static void answer_first_span(struct child *child, const struct plan *plan)
{
    int connection = accept4(child->listener, NULL, NULL, SOCK_CLOEXEC);
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    /* Any user can reach an abstract socket. A command started by root may have become any of them. */
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
        (peer.uid == geteuid() || !peer.uid || !geteuid())) {
        totals_release_scarce(child->totals, &plan->events);
        close(child->listener);
        child->listener = -1;
    }
    file_close(connection);
}

static void note_interrupt(struct child *child, int number)
{
    /* Under nohup a hang-up is ignored, but being blocked it still arrives. */
    struct sigaction action;
    if ((number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM) &&
        sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
        child->interrupt = number;
}

static void pass_signal_on(struct child *child)
{
    struct signalfd_siginfo received;
    if (read(child->signals, &received, sizeof received) != sizeof received || received.ssi_signo == SIGCHLD)
        return;
    note_interrupt(child, (int)received.ssi_signo);
    /* The terminal signals the whole foreground group, except that a hang-up goes to the session's leader. */
    bool only_ours = received.ssi_signo == SIGALRM || (received.ssi_signo == SIGHUP && getsid(0) == getpid());
    if (received.ssi_code == SI_KERNEL ? only_ours : (pid_t)received.ssi_pid != child->pid)
        kill(child->pid, (int)received.ssi_signo);
}

static int supervise(struct child *child, const struct plan *plan, struct rusage *resources)
{
    int status = 0;
    while (wait4(child->pid, &status, WNOHANG, resources) == 0) {
        struct pollfd sources[] = {{child->signals, POLLIN, 0}, {child->listener, POLLIN, 0}};
        poll(sources, ARRAY_SIZE(sources), -1);
        if (sources[0].revents)
            pass_signal_on(child);
        if (sources[1].revents)
            answer_first_span(child, plan);
    }
    return status;
}

/* Returns 0, or the errno of the exec. */
static int release_child(struct child *child)
{
    int error = 0;
    send(child->channel, "", 1, MSG_NOSIGNAL);
    if (recv(child->channel, &error, sizeof error, MSG_WAITALL) != sizeof error)
        error = 0;
    close(child->channel);
    return error;
}

static void record_ending(const struct child *child, const struct plan *plan, struct meta_writer *meta,
                          int status, const struct rusage *resources)
{
    struct meta_entry ending = {.kind = BLOCK_EXIT,
                                .exit = {ENDING_EXITED, WEXITSTATUS(status), clock_monotonic_ns(), 0}};
    if (WIFSIGNALED(status)) {
        ending.exit.ending = ENDING_SIGNALLED;
        ending.exit.status = WTERMSIG(status);
    }
    struct usage usage = {0};
    usage_add(&usage, resources);
    totals_record(child->totals, &plan->events, &usage, meta);
    meta_write(meta, &ending);
}

/* A signal that came too late for the command is not meant to cut off the summary. */
static void stop_watching(struct child *child)
{
    struct pollfd pending = {child->signals, POLLIN, 0};
    struct signalfd_siginfo received;
    while (poll(&pending, 1, 0) > 0 && read(child->signals, &received, sizeof received) > 0)
        note_interrupt(child, (int)received.ssi_signo);
    file_close(child->signals);
    file_close(child->listener);
    sigprocmask(SIG_SETMASK, &child->original_mask, NULL);
}

struct launch_outcome launch(const struct plan *plan, struct meta_writer *meta, char **command)
{
    remember_inherited();
    struct child child = {.listener = -1};
    if (!fork_child(&child, command)) {
        log_message("cannot start %s: %s", command[0], file_error_text(errno));
        return (struct launch_outcome){.failure = EXIT_RUN_FAILED};
    }
    /* The exit status is the command's, whatever becomes of the summary. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    child.totals = heap_zeroed(1, sizeof *child.totals);
    totals_open(child.totals, &plan->events, child.pid);
    if (plan->launcher_pid && (child.listener = listen_for_first_span(plan)) < 0)
        totals_release_scarce(child.totals, &plan->events);

    int error = release_child(&child);
    struct rusage resources = {0};
    struct launch_outcome outcome = {.wait_status = supervise(&child, plan, &resources)};
    if (error) {
        log_message("cannot run %s: %s", command[0], file_error_text(error));
        outcome.failure = error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
    } else {
        record_ending(&child, plan, meta, outcome.wait_status, &resources);
    }
    stop_watching(&child);
    free(child.totals);
    outcome.interrupt = child.interrupt;
    return outcome;
}

int launch_mirror_ending(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    int number = WTERMSIG(wait_status);
    /* A core dump of ergon would replace the command's. */
    prctl(PR_SET_DUMPABLE, 0);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return 128 + number;
}
