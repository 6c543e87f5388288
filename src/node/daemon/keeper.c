#include "node/daemon/keeper.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "format/read/reader.h"
#include "job/edge_readings.h"
#include "job/file_broker.h"
#include "job/process_count.h"
#include "node/archiver/size_cap.h"
#include "node/daemon/detach.h"

#define LOOK_PERIOD_MS 100
#define UPKEEP_PERIOD_NS (500 * NS_PER_MS)
#define UPKEEP_REST_FACTOR 50
#define RELEASE_PATIENCE_MS 2000
#define GRACE_NS (200 * NS_PER_MS)
#define GRACE_LOOK_PERIOD_MS 5

struct watch {
    struct plan *plan;
    struct node_settings settings; /* they point to the plan's directory, which follows a rename */
    int run_fd;
    int socket;
    unsigned losses;
    struct election election;
    struct archiver *archiver;      /* while the election is won */
    struct edge_readings *readings; /* under ERGON=1 with time limits */
    unsigned edges_read;
};

static void answer(struct watch *watch)
{
    struct launcher_request request;
    if (!launcher_receive(watch->plan, watch->socket, &request) ||
        broker_answer(watch->plan, watch->socket, &request))
        return;
    struct launcher_answer reply = {0};
    if (request.text[0] && watch->losses++ < LAUNCHER_LOSSES_MAX)
        reply.error =
            archiver_record(watch->plan->run_directory, watch->plan->run_id, BLOCK_LOSS, request.text);
    launcher_reply(watch->plan, watch->socket, &request, &reply, -1);
}

/* A small run is left alone, since a script may be about to copy or remove it. A large one is left to the
 * node process, while there is one. */
static void archive_if_due(struct watch *watch)
{
    const struct node_settings *settings = &watch->settings;
    if (watch->archiver || !settings->archives || !(settings->on_segment || cap_is_near(settings)) ||
        election_hold(&watch->election, settings->run_directory, settings->run_id, ELECTION_KEEPER) != 0)
        return;
    watch->archiver = archiver_start(settings);
    if (!watch->archiver)
        election_resign(&watch->election);
}

static void stop_archiving(struct watch *watch)
{
    if (!watch->archiver)
        return;
    archiver_stop(watch->archiver);
    watch->archiver = NULL;
    election_resign(&watch->election);
}

/* Returns when it is next due. */
static uint64_t do_upkeep(struct watch *watch)
{
    uint64_t start_ns = clock_thread_cpu_ns();
    run_collect_tails(watch->plan->run_directory);
    archive_if_due(watch);
    return clock_monotonic_ns() +
           max_u64(UPKEEP_PERIOD_NS, UPKEEP_REST_FACTOR * (clock_thread_cpu_ns() - start_ns));
}

/* Returns the ns until the next edge. */
static uint64_t read_edges(struct watch *watch, pid_t program)
{
    for (; watch->readings; watch->edges_read++) {
        uint64_t edge_ns = plan_edge_ns(watch->plan, watch->edges_read);
        uint64_t left_ns = edge_ns ? excess(edge_ns, clock_monotonic_ns()) : UINT64_MAX;
        if (left_ns)
            return left_ns;
        struct process_tree tree = {.root = program};
        process_tree_look(&tree);
        edge_readings_publish(watch->readings, watch->edges_read, &tree);
        process_tree_free(&tree);
    }
    return UINT64_MAX;
}

static void keep(struct watch *watch, struct live_writers *writers)
{
    struct plan *plan = watch->plan;
    uint64_t due_ns = clock_monotonic_ns() + UPKEEP_PERIOD_NS;
    do {
        struct pollfd sources[] = {{watch->socket, POLLIN, 0},
                                   {watch->archiver ? watch->election.listener : -1, POLLIN, 0}};
        struct timespec patience =
            clock_timespec(min_u64(read_edges(watch, writers->first), LOOK_PERIOD_MS * NS_PER_MS));
        ppoll(sources, ARRAY_SIZE(sources), &patience, NULL);
        if (file_follow(watch->run_fd, plan->run_directory))
            election_follow(&watch->election, plan->run_directory);
        if (sources[0].revents)
            answer(watch);
        /* A rank has come, and will start a node process once this one hangs up. */
        int rank = sources[1].revents ? election_accept(&watch->election) : -1;
        if (rank >= 0) {
            stop_archiving(watch);
            file_close(rank);
            due_ns = clock_monotonic_ns() + UPKEEP_PERIOD_NS;
        }
        if (clock_monotonic_ns() >= due_ns)
            due_ns = do_upkeep(watch);
    } while (live_writers_exist(writers));
    do_upkeep(watch);
    stop_archiving(watch);
    orphan_pools_remove(plan->run_directory, plan->run_id, plan->buffer_directory);
}

/* A helper that ends with its parent, as Python's resource tracker does, takes a moment to notice. */
static bool outlast_grace(struct watch *watch, struct live_writers *writers)
{
    uint64_t end_ns = clock_monotonic_ns() + GRACE_NS;
    while (live_writers_exist(writers)) {
        if (clock_monotonic_ns() >= end_ns)
            return true;
        if (poll(&(struct pollfd){watch->socket, POLLIN, 0}, 1, GRACE_LOOK_PERIOD_MS) > 0)
            answer(watch);
    }
    return false;
}

void keeper_run(struct plan *plan, const struct node_settings *settings, struct live_writers writers,
                int socket, int lifeline)
{
    struct watch watch = {plan, *settings, file_open(plan->run_directory, O_PATH | O_DIRECTORY, 0),
                          .socket = socket};
    watch.settings.run_directory = plan->run_directory;
    watch.readings = plan->launcher_pid ? NULL : edge_readings_join(plan);
    int *kept[] = {&watch.run_fd, &watch.socket, &lifeline};
    detach_from_rank(KEEPER_NAME, kept, ARRAY_SIZE(kept), settings->environment);
    char byte = 0;
    /* A launcher that is not killed tidies up by itself. */
    if (recv(lifeline, &byte, 1, 0) == 1 && !outlast_grace(&watch, &writers))
        _exit(0);
    send(lifeline, &byte, 1, MSG_NOSIGNAL);
    keep(&watch, &writers);
    _exit(0);
}

void keeper_start(struct keeper *keeper, struct plan *plan, const struct node_settings *settings)
{
    *keeper = (struct keeper){.socket = launcher_listen(plan), .lifeline = -1};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    void *hold = process_count_create(plan);
    keeper->pid = detach_fork();
    if (keeper->pid == 0)
        keeper_run(plan, settings, live_writers_of(plan, NULL, getppid()), keeper->socket, ends[1]);
    if (hold)
        shmdt(hold);
    file_close(ends[1]);
    if (keeper->pid > 0)
        keeper->lifeline = ends[0];
    else
        file_close(ends[0]);
}

bool keeper_release(struct keeper *keeper)
{
    file_close(keeper->socket);
    if (keeper->lifeline < 0)
        return false;
    char byte = 0;
    send(keeper->lifeline, &byte, 1, MSG_NOSIGNAL);
    bool stays = poll(&(struct pollfd){keeper->lifeline, POLLIN, 0}, 1, RELEASE_PATIENCE_MS) <= 0 ||
                 recv(keeper->lifeline, &byte, 1, 0) == 1;
    file_close(keeper->lifeline);
    if (!stays)
        waitpid(keeper->pid, NULL, 0);
    return stays;
}
