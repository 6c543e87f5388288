#include "node/daemon/client.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/proc.h"
#include "base/threads/progress.h"
#include "base/warnings/codes.h"
#include "node/daemon/detach.h"
#include "node/daemon/ended_ranks.h"
#include "node/daemon/stack_service.h"

#define ELECTION_PATIENCE_NS (5 * NS_PER_S)
#define READY_PATIENCE_MS 30000
#define REAP_PATIENCE_NS NS_PER_S
#define RETRY_US 100
#define RETRY_MAX_US 50000
#define EARLY_DEATH_NS (2 * NS_PER_S)
#define EARLY_DEATHS_MAX 8

/* Sleeps, longer each time. Returns false once the deadline has passed. */
static bool back_off(unsigned *delay_us, uint64_t deadline_ns)
{
    usleep(*delay_us);
    *delay_us = (unsigned)min_u64(*delay_us + *delay_us / 2, RETRY_MAX_US);
    return clock_monotonic_ns() < deadline_ns;
}

/* A thread that hangs in a sensor's driver can keep a process from ending. */
static void reap(pid_t *child)
{
    uint64_t deadline_ns = clock_monotonic_ns() + REAP_PATIENCE_NS;
    unsigned delay_us = RETRY_US;
    while (*child && waitpid(*child, NULL, WNOHANG) == 0 && back_off(&delay_us, deadline_ns))
        continue;
    *child = 0;
}

static void hang_up(struct node_client *client)
{
    file_close(client->connection);
    client->connection = -1;
    client->is_ready = false;
}

static int start_node_process(struct node_client *client, struct election *won)
{
    pid_t child = detach_fork();
    if (child == 0)
        node_process_run(client->settings, won);
    int error = child < 0 ? -errno : 0;
    if (error) {
        election_resign(won);
        return error;
    }
    client->child = child;
    file_close(won->listener);
    file_close(won->lock);
    return 0;
}

static void tell(const struct node_client *client, enum node_message_kind news)
{
    node_message_send(client->connection, &(struct node_message){.news = news, .rank = client->rank}, -1);
}

static void give_up(struct node_client *client, const char *cause)
{
    hang_up(client);
    warning_print(WARN_NO_NODE_PROCESS, cause);
}

static void connect_to_node(struct node_client *client)
{
    const struct node_settings *settings = client->settings;
    struct election election;
    uint64_t deadline_ns = clock_monotonic_ns() + ELECTION_PATIENCE_NS;
    unsigned delay_us = RETRY_US;
    enum election_role role = settings->has_peers ? ELECTION_CLIENT : ELECTION_ONLY_CLIENT;
    int error;
    while ((error = election_hold(&election, settings->run_directory, settings->run_id, role)) == -EAGAIN &&
           back_off(&delay_us, deadline_ns))
        continue;
    client->connection = election.connection;
    client->connected_ns = clock_monotonic_ns();
    if (!error)
        tell(client, NODE_ARRIVE);
    if (!error && election.listener >= 0)
        error = start_node_process(client, &election);
    if (error == -EAGAIN)
        give_up(client, "it cannot be reached; give the ranks of a host one network namespace");
    else if (error)
        give_up(client, file_error_text(error));
}

static void reconnect(struct node_client *client)
{
    hang_up(client);
    reap(&client->child);
    bool is_early = clock_monotonic_ns() - client->connected_ns < EARLY_DEATH_NS;
    client->early_deaths = is_early ? client->early_deaths + 1 : 0;
    if (client->early_deaths < EARLY_DEATHS_MAX)
        connect_to_node(client);
    else
        give_up(client, "it keeps dying; try without --sample, or with --no-stacks or --no-archive");
}

static void tell_lacks(const struct node_client *client, uint32_t lacks)
{
    if (lacks)
        warning_print(WARN_NODE_PART_NOT_STARTED,
                      lacks & NODE_LACKS_SAMPLER    ? "sampler"
                      : lacks & NODE_LACKS_ARCHIVER ? "archiver"
                                                    : "stack sampler",
                      client->settings->run_directory);
}

/* Returns the news, or NODE_LEAVE if the node process has gone and this is a connection to another. */
static enum node_message_kind receive(struct node_client *client)
{
    struct node_message message = {.news = NODE_READY};
    int error = node_message_receive(client->connection, &message, NULL);
    client->is_ready |= !error;
    tell_lacks(client, message.lacks);
    if (!error || error == -EAGAIN || error == -EINTR)
        return message.news;
    reconnect(client);
    return NODE_LEAVE;
}

static bool await_news(int connection)
{
    if (poll(&(struct pollfd){connection, POLLIN, 0}, 1, READY_PATIENCE_MS) != 0)
        return true;
    warning_print(WARN_NODE_PROCESS_LATE, READY_PATIENCE_MS / 1000);
    return false;
}

static void start_own_sampler(struct node_client *client)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    pid_t child = detach_fork();
    if (child == 0)
        stack_service_run(client->settings, ends[1]);
    file_close(ends[1]);
    if (child < 0)
        file_close(ends[0]);
    client->own_sampler = child < 0 ? 0 : child;
    client->own_connection = ends[0];
}

/* For a rank in a container of its own, and for one that has no node process. */
static void follow_with_own_sampler(struct node_client *client)
{
    if (!client->own_sampler)
        start_own_sampler(client);
    struct node_message answer = {.lacks = NODE_LACKS_STACKS};
    if (client->own_sampler) {
        node_message_send(client->own_connection, &client->follow, client->ancestor);
        if (await_news(client->own_connection))
            node_message_receive(client->own_connection, &answer, NULL);
    }
    tell_lacks(client, answer.lacks);
}

static void stop_own_sampler(struct node_client *client, int interrupts)
{
    if (!client->own_sampler)
        return;
    shutdown(client->own_connection, SHUT_WR);
    struct pollfd sources[] = {{client->own_connection, POLLRDHUP, 0}, {interrupts, POLLIN, 0}};
    while (poll(sources, ARRAY_SIZE(sources), -1) < 0 && errno == EINTR)
        continue;
    file_close(client->own_connection);
    reap(&client->own_sampler);
}

static void ask_to_follow(struct node_client *client)
{
    enum node_message_kind news = NODE_LEAVE;
    while (client->connection >= 0 && !client->own_sampler && (news == NODE_LEAVE || news == NODE_READY)) {
        if (news == NODE_LEAVE)
            node_message_send(client->connection, &client->follow, client->ancestor);
        if (!await_news(client->connection))
            return;
        news = receive(client);
    }
    if (news != NODE_FOLLOWING)
        follow_with_own_sampler(client);
}

void node_client_follow(struct node_client *client, const struct follow_request *request, int ancestor)
{
    client->follow = (struct node_message){NODE_FOLLOW, client->rank, .request = *request,
                                           .pid_namespace = proc_pid_namespace()};
    clock_namespace_offset(&client->follow.clock_offset_ns);
    client->ancestor = ancestor;
    ask_to_follow(client);
    client->follow.request.is_running = true;
}

void node_client_unfollow(struct node_client *client, uint64_t end_ns)
{
    struct node_message message = {NODE_UNFOLLOW, client->rank,
                                   .request = {client->follow.request.pid, .end_ns = end_ns}};
    if (message.request.pid)
        node_message_send(client->own_sampler ? client->own_connection : client->connection, &message, -1);
    client->follow.request.pid = 0;
}

void node_client_attend(struct node_client *client)
{
    uint64_t end_ns = client->follow.request.end_ns;
    if (receive(client) == NODE_LEAVE && client->follow.request.pid && !client->own_sampler &&
        (!end_ns || clock_monotonic_ns() < end_ns))
        ask_to_follow(client);
}

void node_client_join(struct node_client *client)
{
    connect_to_node(client);
    while (client->connection >= 0 && !client->is_ready && await_news(client->connection))
        receive(client);
}

/* Blocks the signals that ask ergon to stop, and returns a descriptor that they make readable. */
static int watch_for_interrupts(sigset_t *saved)
{
    static const int interrupts[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    sigset_t signals;
    sigemptyset(&signals);
    struct sigaction action;
    for (size_t i = 0; i < ARRAY_SIZE(interrupts); i++)
        if (sigaction(interrupts[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&signals, interrupts[i]);
    sigprocmask(SIG_BLOCK, &signals, saved);
    return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

/* A node process that dies before it answers is replaced, since the run must end within its size. */
static enum node_message_kind await_answer(struct node_client *client, int interrupts)
{
    enum node_message_kind news = NODE_LEAVE;
    while (client->connection >= 0 && news < NODE_OTHERS_REMAIN) {
        if (news == NODE_LEAVE)
            tell(client, NODE_LEAVE);
        struct pollfd sources[] = {{client->connection, POLLIN, 0}, {interrupts, POLLIN, 0}};
        poll(sources, ARRAY_SIZE(sources), -1);
        if (!sources[0].revents && sources[1].revents) {
            warning_print(WARN_NODE_PROCESS_LEFT);
            return NODE_OTHERS_REMAIN;
        }
        news = receive(client);
    }
    return client->connection >= 0 ? news
                                   : ended_ranks_count_ended(client->settings, &(uint32_t){client->rank}, 1);
}

enum node_message_kind node_client_leave(struct node_client *client)
{
    sigset_t saved;
    int interrupts = watch_for_interrupts(&saved);
    progress_begin("archiving the last segments");
    stop_own_sampler(client, interrupts);
    enum node_message_kind news = await_answer(client, interrupts);
    progress_end();
    hang_up(client);
    if (news != NODE_OTHERS_REMAIN)
        reap(&client->child);
    for (struct signalfd_siginfo taken; file_read(interrupts, &taken, sizeof taken) > 0;)
        continue;
    file_close(interrupts);
    sigprocmask(SIG_SETMASK, &saved, NULL);
    return news;
}
