#include "node/daemon/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "base/containers/heap.h"
#include "base/file.h"
#include "format/read/reader.h"
#include "node/archiver/archiver.h"
#include "node/daemon/detach.h"
#include "node/daemon/ended_ranks.h"
#include "node/daemon/stack_service.h"
#include "node/sampler/sampler.h"

#define COLLECT_PERIOD_MS 2000

#define DYING_US 200000

struct node {
    struct node_settings settings;
    struct election *election;
    int run_fd;
    char run[PATH_MAX]; /* its name now, to which the settings point */
    struct sampler *sampler;
    struct stack_sampler *stack_sampler;
    struct archiver *archiver;
    uint32_t untold_lacks;
    VECTOR(struct pollfd) sources; /* the listener, then the clients */
    VECTOR(uint32_t) ranks;        /* of each source, plus one; 0 until it has said */
};

static void tell(struct node *node, int client, enum node_message_kind news)
{
    struct node_message message = {.news = news, .lacks = node->untold_lacks};
    node->untold_lacks = 0;
    node_message_send(client, &message, -1);
}

static void start_work(struct node *node)
{
    const struct node_settings *settings = &node->settings;
    /* Another rank may ask for stacks, even if the first does not. */
    stack_sampler_prepare();
    if (settings->sample_period_ns)
        node->sampler = sampler_start(settings, sensor_table);
    if (settings->archives)
        node->archiver = archiver_start(settings);
    node->untold_lacks = (settings->sample_period_ns && !node->sampler ? NODE_LACKS_SAMPLER : 0) |
                         (settings->archives && !node->archiver ? NODE_LACKS_ARCHIVER : 0);
}

static void stop_work(struct node *node)
{
    if (node->sampler)
        sampler_stop(node->sampler);
    if (node->stack_sampler)
        stack_sampler_stop(node->stack_sampler);
    if (node->archiver)
        archiver_stop(node->archiver);
}

static void add_source(struct node *node, int fd)
{
    *VECTOR_PUSH(&node->sources) = (struct pollfd){fd, POLLIN, 0};
    *VECTOR_PUSH(&node->ranks) = 0;
}

static const char *find_run(struct node *node)
{
    if (file_follow(node->run_fd, node->run))
        election_follow(node->election, node->run);
    return node->run;
}

static void dismiss(struct node *node, size_t index)
{
    find_run(node);
    if (node->settings.shares_run && node->ranks.items[index])
        ended_ranks_add(node->election->host, node->ranks.items[index] - 1);
    node->sources.items[index] = node->sources.items[--node->sources.count];
    node->ranks.items[index] = node->ranks.items[--node->ranks.count];
}

static void admit(struct node *node)
{
    for (int client; (client = election_accept(node->election)) >= 0;) {
        add_source(node, client);
        tell(node, client, NODE_READY);
    }
}

/* Returns false once the client has left. */
static bool attend(struct node *node, int client, uint32_t *rank_plus_one)
{
    for (;;) {
        struct node_message message;
        int ancestor;
        int error = node_message_receive(client, &message, &ancestor);
        if (error)
            return error == -EAGAIN || error == -EINTR;
        *rank_plus_one = message.rank + 1;
        if (message.news == NODE_LEAVE)
            return false;
        if (message.news == NODE_FOLLOW) {
            find_run(node);
            stack_service_follow(&node->stack_sampler, &node->settings, client, &message, ancestor);
        } else if (message.news == NODE_UNFOLLOW && node->stack_sampler) {
            stack_sampler_unfollow(node->stack_sampler, message.request.pid, message.request.end_ns);
        }
    }
}

/* Each worker that leaves by _exit() leaves a buffer in memory. */
static void await_news(struct node *node)
{
    while (poll(node->sources.items, node->sources.count, COLLECT_PERIOD_MS) == 0)
        run_collect_tails(find_run(node));
}

/* Returns the connection of the last client to leave. */
static int serve(struct node *node)
{
    add_source(node, node->election->listener);
    for (admit(node); node->sources.count > 1; await_news(node)) {
        admit(node);
        for (size_t i = node->sources.count; i-- > 1;) {
            int client = node->sources.items[i].fd;
            if (attend(node, client, &node->ranks.items[i]))
                continue;
            dismiss(node, i);
            if (node->sources.count == 1)
                return client;
            tell(node, client, NODE_OTHERS_REMAIN);
            file_close(client);
        }
    }
    return -1;
}

/* A command that was killed together with its `ergon run` may take a moment longer to die, and cannot be
 * archived until it has. Nobody is waiting then. */
static void let_commands_die(int last)
{
    if (poll(&(struct pollfd){last, POLLRDHUP, 0}, 1, 0) > 0)
        usleep(DYING_US);
}

void node_process_run(const struct node_settings *settings, struct election *won)
{
    struct node node = {.settings = *settings, .election = won};
    int *kept[] = {&won->listener, &won->lock};
    /* The arguments are about to be overwritten. */
    node.settings.command = settings->command ? heap_format("%s", settings->command) : NULL;
    detach_from_rank(NODE_PROCESS_NAME, kept, ARRAY_SIZE(kept), settings->environment);
    text_copy(node.run, sizeof node.run, settings->run_directory);
    node.run_fd = file_open(node.run, O_PATH | O_DIRECTORY, 0);
    node.settings.run_directory = node.run;
    start_work(&node);
    int last = serve(&node);
    /* No client is left to end it, should the archiver's command hang. */
    signal(SIGTERM, SIG_DFL);
    let_commands_die(last);
    run_collect_tails(find_run(&node));
    stop_work(&node);
    find_run(&node);
    enum node_message_kind news = ended_ranks_report(won->host, &node.settings);
    election_resign(won);
    tell(&node, last, news);
    _exit(0);
}
