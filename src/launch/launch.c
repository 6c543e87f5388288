#include "launch/launch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers/heap.h"
#include "base/file.h"
#include "base/log.h"
#include "base/warnings/codes.h"
#include "base/warnings/warning.h"
#include "events/counters/command_totals.h"
#include "format/read/reader.h"
#include "hooks/mpi/spawn.h"
#include "job/file_broker.h"
#include "job/job.h"
#include "job/launcher_socket.h"
#include "launch/command_watch.h"
#include "launch/environment.h"
#include "launch/foreground_group.h"
#include "launch/pass_start.h"
#include "launch/signal_relay.h"

#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND 127
#define COLLECT_PERIOD_MS 2000
#define FEW_THREADS 16
#define MANY_THREADS 256
#define ENDING_BYTES 8192 /* it has the losses of other processes */
#define ENDING_BYTES_PER_EVENT 64

struct child {
    pid_t pid;
    int channel; /* the plan's start lets it exec; it answers with an errno if that fails */
    unsigned losses;
    struct relay relay;
    struct stack_access stacks;
    struct totals *totals;
    struct limited_totals limited; /* if the plan has time limits */
    struct orphans orphans;
    struct command_watch watch;
    struct rank *rank;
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

static _Noreturn void become_command(struct plan *plan, char **command, int channel)
{
    if (recv(channel, &plan->start_ns, sizeof plan->start_ns, MSG_WAITALL) == sizeof plan->start_ns) {
        if (plan->place.role != ROLE_EXCLUDED)
            environment_set_plan(plan);
        execvp(command[0], command);
        int error = errno;
        send(channel, &error, sizeof error, MSG_NOSIGNAL);
    }
    _exit(EXIT_RUN_FAILED);
}

/* The child waits before its exec, so that counters can be attached to it. */
static bool fork_child(struct child *child, struct plan *plan, char **command)
{
    /* With SIGCHLD ignored there would be no status to wait for. */
    signal(SIGCHLD, SIG_DFL);

    int ends[2];
    if (!relay_start(&child->relay) || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    child->pid = fork();
    if (child->pid == 0) {
        close(ends[0]);
        for (size_t i = 0; i < ARRAY_SIZE(inherited); i++)
            signal(inherited[i].number, inherited[i].handler);
        sigprocmask(SIG_SETMASK, &child->relay.original_mask, NULL);
        become_command(plan, command, ends[1]);
    }
    close(ends[1]);
    child->channel = ends[0];
    return child->pid > 0;
}

static void answer_probe(struct child *child, const struct plan *plan, struct meta_writer *meta)
{
    int socket = child->rank->keeper.socket;
    struct launcher_request request;
    if (!launcher_receive(plan, socket, &request) || broker_answer(plan, socket, &request))
        return;
    if (!request.text[0])
        totals_release_scarce(child->totals, &plan->events,
                              plan->start_paused || plan->start_after_ns ? NULL : meta);
    else if (child->losses++ < LAUNCHER_LOSSES_MAX &&
             meta_write(meta, &(struct meta_entry){.kind = BLOCK_LOSS, .text = request.text}) != 0)
        warning_log(request.text);
    launcher_reply(plan, socket, &request, &(struct launcher_answer){0}, -1);
}

/* Returns a CLD_ code, 0 if there is no news, or -1. While one of ergon's threads has the child stopped for a
 * stack sample, that is CLD_TRAPPED whatever the options, and is not to be consumed. */
static int peek_at(pid_t pid, int options)
{
    siginfo_t news = {0};
    return waitid(P_PID, (id_t)pid, &news, options | WNOHANG | WNOWAIT) == 0 ? news.si_code : -1;
}

static void mirror_stop(struct child *child)
{
    if (peek_at(child->pid, WSTOPPED) != CLD_STOPPED)
        return;
    stack_access_pause(&child->stacks);
    siginfo_t stop = {0};
    if (peek_at(child->pid, WSTOPPED) == CLD_STOPPED &&
        waitid(P_PID, (id_t)child->pid, &stop, WSTOPPED | WNOHANG) == 0 && stop.si_pid)
        relay_mirror_stop(&child->relay, child->pid, stop.si_status);
    stack_access_resume(&child->stacks);
}

/* It stays a zombie, of which /proc still tells. */
static bool has_ended(pid_t pid)
{
    int news = peek_at(pid, WEXITED);
    return news && news != CLD_TRAPPED;
}

static void leave_out_helpers(struct child *child)
{
    const struct rank *rank = child->rank;
    const pid_t helpers[] = {child->relay.witness, child->stacks.server, rank->keeper.pid, rank->client.child,
                             rank->client.own_sampler};
    for (size_t i = 0; i < ARRAY_SIZE(helpers); i++)
        orphans_leave_out(&child->orphans, helpers[i]);
}

static void supervise(struct child *child, struct plan *plan, struct meta_writer *meta)
{
    struct node_client *client = &child->rank->client;
    struct foreground foreground = foreground_open();
    uint64_t collected_ns = clock_monotonic_ns();
    for (leave_out_helpers(child); !has_ended(child->pid); leave_out_helpers(child)) {
        struct pollfd sources[] = {{child->relay.signals, POLLIN, 0},
                                   {child->rank->keeper.socket, POLLIN, 0},
                                   {client->connection, POLLIN, 0},
                                   {child->stacks.requests, POLLIN, 0}};
        uint64_t period_ms = foreground.terminal < 0 ? COLLECT_PERIOD_MS : FOREGROUND_PERIOD_MS;
        uint64_t due_ns = command_watch_attend(&child->watch);
        if (plan_has_time_limits(plan))
            due_ns = min_u64(due_ns, limited_totals_attend(&child->limited));
        struct timespec patience = clock_timespec(min_u64(period_ms * NS_PER_MS, due_ns));
        ppoll(sources, ARRAY_SIZE(sources), &patience, NULL);
        rank_follow_run(child->rank, plan);
        foreground_hand_on(&foreground, child->pid);
        if (sources[0].revents)
            relay_pass_on(&child->relay, &child->orphans);
        if (sources[1].revents)
            answer_probe(child, plan, meta);
        if (sources[2].revents)
            node_client_attend(client);
        if (sources[3].revents)
            stack_access_serve(&child->stacks);
        /* Each worker that leaves by _exit() leaves a buffer in memory. A node process sees to them. */
        if (client->connection < 0 && clock_monotonic_ns() - collected_ns >= COLLECT_PERIOD_MS * NS_PER_MS) {
            run_collect_tails(plan->run_directory);
            collected_ns = clock_monotonic_ns();
        }
        mirror_stop(child);
    }
    foreground_close(&foreground, child->pid);
}

/* Returns 0, or the errno of the exec. */
static int release_child(struct child *child, const struct plan *plan)
{
    int error = 0;
    /* For processes that clear their environment. */
    if (plan->place.role != ROLE_EXCLUDED)
        environment_set_plan(plan);
    send(child->channel, &plan->start_ns, sizeof plan->start_ns, MSG_NOSIGNAL);
    if (recv(child->channel, &error, sizeof error, MSG_WAITALL) != sizeof error)
        error = 0;
    close(child->channel);
    return error;
}

static struct launch_outcome abandon_child(struct child *child)
{
    shutdown(child->channel, SHUT_RDWR);
    close(child->channel);
    stack_access_close(&child->stacks);
    waitpid(child->pid, NULL, 0);
    relay_stop(&child->relay);
    return (struct launch_outcome){.failure = EXIT_RUN_FAILED};
}

int launch_record_exit(struct meta_writer *meta, const struct launch_outcome *outcome)
{
    int wait_status = outcome->wait_status;
    struct meta_exit ending = {ENDING_EXITED, WEXITSTATUS(wait_status), outcome->ended_ns, 0};
    if (WIFSIGNALED(wait_status)) {
        ending.ending = ENDING_SIGNALLED;
        ending.status = WTERMSIG(wait_status);
    }
    return meta_write(meta, &(struct meta_entry){.kind = BLOCK_EXIT, .exit = ending});
}

/* A long list would leave most threads without counters, under the usual soft limit. The command inherits the
 * new one. */
static void make_room_for_counters(const struct event_list *events)
{
    struct rlimit limit;
    uint64_t per_thread = (uint64_t)FILE_LIMIT_SHARE * event_list_count_available(events);
    if (events->by_default || getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
        limit.rlim_cur >= per_thread * FEW_THREADS)
        return;
    limit.rlim_cur = min_u64(limit.rlim_max, per_thread * MANY_THREADS);
    setrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_cur < per_thread && job_is_lead_rank)
        warning_print(WARN_TOO_FEW_DESCRIPTORS, per_thread, (uint64_t)limit.rlim_max);
}

int launch_explain_exec(const char *name, int error)
{
    log_message("cannot run %s: %s", name, file_error_text(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

struct launch_outcome launch(struct plan *plan, struct meta_writer *meta, struct rank *rank, char **command,
                             struct edge_readings *readings)
{
    make_room_for_counters(&plan->events);
    remember_inherited();
    if (rank->job.launcher && plan->place.role != ROLE_EXCLUDED)
        setenv(SPAWN_VARIABLE, plan->run_directory, 1);
    struct child child = {.rank = rank};
    if (!fork_child(&child, plan, command)) {
        log_message("cannot start %s: %s", command[0], file_error_text(errno));
        return (struct launch_outcome){.failure = EXIT_RUN_FAILED};
    }
    /* The exit status is the command's, whatever becomes of the summary. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    if (!pass_start(plan, meta, rank, command, &child.stacks, child.pid))
        return abandon_child(&child);
    appender_reserve(&meta->file,
                     ENDING_BYTES + event_list_count_available(&plan->events) * ENDING_BYTES_PER_EVENT);
    child.totals = heap_zeroed(1, totals_size(&plan->events));
    /* The optional counters add little where each thread has a perf context anyway. Time limits cannot use
     * wait4(). */
    totals_open(child.totals, &plan->events, child.pid,
                plan->stacks || totals_hold_scarce(&plan->events) || plan_has_time_limits(plan));
    if (rank->keeper.socket < 0)
        totals_release_scarce(child.totals, &plan->events, NULL);

    orphans_start(&child.orphans, child.pid);
    child.limited = (struct limited_totals){plan, meta, readings, child.totals, .tree.root = child.pid};
    if (plan_has_time_limits(plan))
        limited_totals_attend(&child.limited);

    int error = release_child(&child, plan);
    child.watch = command_watch_start(&child.limited, &child.orphans);
    supervise(&child, plan, meta);
    struct launch_outcome outcome = {.ended_ns = clock_monotonic_ns()};
    node_client_unfollow(&rank->client, outcome.ended_ns);
    stack_access_close(&child.stacks);
    /* If they have left nothing out, wait4() has better figures than /proc. */
    bool is_cut = plan->start_after_ns || child.limited.edges_passed == EDGE_COUNT;
    if (!error)
        command_watch_finish(&child.watch, is_cut);
    if (is_cut && plan_has_time_limits(plan) && !error)
        limited_totals_finish(&child.limited);
    limited_totals_free(&child.limited);
    struct rusage resources = {0};
    wait4(child.pid, &outcome.wait_status, 0, &resources);
    struct usage waited = {0};
    usage_add(&waited, &resources);
    if (error) {
        outcome.failure = launch_explain_exec(command[0], error);
    } else {
        if (is_cut)
            totals_close(child.totals, &plan->events);
        else
            command_watch_record_totals(&child.watch, &waited);
        outcome.write_error = launch_record_exit(meta, &outcome);
    }
    command_watch_free(&child.watch);
    orphans_stop(&child.orphans);
    /* A batch system signals each process in turn, so ergon's own copy may be yet to come. */
    if (WIFSIGNALED(outcome.wait_status) && WTERMSIG(outcome.wait_status) != child.relay.interrupt)
        signal(WTERMSIG(outcome.wait_status), SIG_IGN);
    relay_stop(&child.relay);
    free(child.totals);
    outcome.interrupt = child.relay.interrupt;
    return outcome;
}

int launch_mirror_ending(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    int number = WTERMSIG(wait_status);
    /* A core dump of ergon would replace the command's. */
    prctl(PR_SET_DUMPABLE, 0);
    sigset_t only = signal_set_of(number);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return 128 + number;
}
