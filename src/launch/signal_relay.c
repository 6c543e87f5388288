/* A signal does not say whether it was sent to one process or to its group. So a witness waits in the group,
 * and what it was sent, the command was sent too. */
#include "launch/signal_relay.h"

#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "launch/foreground_group.h"

#define WITNESS_PATIENCE_MS 1000
#define WATCH_PERIOD_MS 50

/* To the witness. With neither, it only ends a watch. */
struct errand {
    int signal;    /* say whether this has come */
    pid_t stopped; /* watch this command, until the next errand */
};

static bool is_stopped(pid_t pid)
{
    char text[1024];
    file_read_text(text, sizeof text, "/proc/%d/stat", (int)pid);
    const char *state = strrchr(text, ')');
    return state && (state[2] == 'T' || state[2] == 't');
}

/* Somebody may continue or kill the command alone, which a stopped ergon would never hear of. */
static void watch_stopped(int channel, pid_t command)
{
    while (poll(&(struct pollfd){channel, POLLIN, 0}, 1, WATCH_PERIOD_MS) == 0)
        if (!is_stopped(command))
            kill(getppid(), SIGCONT);
}

sigset_t signal_set_of(int number)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, number);
    return signals;
}

static _Noreturn void be_witness(int channel)
{
    /* Under ergon's name, `pkill ergon` would look like a signal to the group. */
    prctl(PR_SET_NAME, "signal-witness");
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fd != channel)
            close(fd);
    for (struct errand errand; recv(channel, &errand, sizeof errand, 0) == sizeof errand;) {
        if (errand.stopped)
            watch_stopped(channel, errand.stopped);
        if (!errand.signal)
            continue;
        /* This waits for a signal that is going round the group, because it takes the same kernel lock. */
        setpgid(0, getpgrp());
        sigset_t signals = signal_set_of(errand.signal);
        bool got = sigtimedwait(&signals, NULL, &(struct timespec){0}) == errand.signal;
        send(channel, &got, sizeof got, MSG_NOSIGNAL);
    }
    _exit(0);
}

static bool send_errand(const struct relay *relay, struct errand errand)
{
    return send(relay->witness_channel, &errand, sizeof errand, MSG_NOSIGNAL) > 0;
}

static bool group_got(const struct relay *relay, int number)
{
    bool got = false;
    struct pollfd answer = {relay->witness_channel, POLLIN, 0};
    return send_errand(relay, (struct errand){.signal = number}) &&
           poll(&answer, 1, WITNESS_PATIENCE_MS) > 0 && recv(answer.fd, &got, sizeof got, 0) > 0 && got;
}

bool relay_start(struct relay *relay)
{
    /* Those that tell of its own faults are left to act on ergon. */
    static const int passed[] = {SIGCHLD,   SIGHUP,  SIGINT,   SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
                                 SIGALRM,   SIGABRT, SIGWINCH, SIGURG,  SIGIO,   SIGPWR,  SIGPROF,
                                 SIGVTALRM, SIGXCPU, SIGTSTP,  SIGTTIN, SIGTTOU, SIGCONT};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < ARRAY_SIZE(passed); i++)
        sigaddset(&signals, passed[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(&signals, number);
    *relay = (struct relay){0};
    sigprocmask(SIG_BLOCK, &signals, &relay->original_mask);

    int ends[2];
    relay->signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (relay->signals < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    relay->witness = fork();
    if (relay->witness == 0) {
        close(ends[0]);
        be_witness(ends[1]);
    }
    close(ends[1]);
    relay->witness_channel = ends[0];
    return relay->witness > 0;
}

static bool take_signal(struct relay *relay, struct signalfd_siginfo *received)
{
    if (read(relay->signals, received, sizeof *received) != sizeof *received)
        return false;
    /* Under nohup a hang-up is ignored, but being blocked it still arrives. */
    int number = (int)received->ssi_signo;
    struct sigaction action;
    if ((number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM) &&
        sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
        relay->interrupt = number;
    return true;
}

void relay_pass_on(struct relay *relay, const struct orphans *orphans)
{
    pid_t command = orphans->command;
    struct signalfd_siginfo received;
    if (!take_signal(relay, &received) || received.ssi_signo == SIGCHLD ||
        (pid_t)received.ssi_pid == relay->witness)
        return;
    int number = (int)received.ssi_signo;
    bool is_for_group = group_got(relay, number);
    /* One from the command itself, or from an orphan, was meant for its parent. */
    if ((is_for_group && getpgid(command) == getpgrp()) || (pid_t)received.ssi_pid == command ||
        (!is_for_group && orphans_has(orphans, (pid_t)received.ssi_pid)))
        return;
    kill(is_for_group && foreground_is_split(command) ? -command : command, number);
}

void relay_mirror_stop(const struct relay *relay, pid_t command, int number)
{
    if (!send_errand(relay, (struct errand){.stopped = command}))
        return;
    sigset_t signals = signal_set_of(number);
    sighandler_t handler = signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(number, handler);
    send_errand(relay, (struct errand){0});
}

void relay_stop(struct relay *relay)
{
    /* One that has died early has been reaped with the orphans. */
    if (waitpid(relay->witness, NULL, WNOHANG) == 0 && kill(relay->witness, SIGKILL) == 0)
        waitpid(relay->witness, NULL, 0);
    file_close(relay->witness_channel);
    /* A signal that came too late for the command is not meant to cut off the summary. */
    for (struct signalfd_siginfo received; take_signal(relay, &received);)
        continue;
    file_close(relay->signals);
    sigprocmask(SIG_SETMASK, &relay->original_mask, NULL);
}
