#include "analysis/host/host_queue.h"

#include <stdlib.h>

#include "analysis/energy/ledger.h"
#include "analysis/host/replay.h"
#include "base/threads/pipeline.h"
#include "base/threads/progress.h"

struct queued_host {
    struct host host;
    char *error;
};

static void load(void *context, size_t number)
{
    struct host_queue *queue = context;
    struct queued_host *queued = queue->hosts[number] = heap_zeroed(1, sizeof *queued);
    queued->host = (struct host){.files = &queue->run.hosts.items[number], .run_id = queue->run.marker.id};
    queued->error = host_load(&queued->host, &queue->request);
    plausibility_check(&queued->host.summary);
}

static void drop(struct host_queue *queue, size_t number)
{
    struct queued_host *queued = queue->hosts[number];
    if (!queued)
        return;
    host_free(&queued->host);
    free(queued->error);
    free(queued);
    queue->hosts[number] = NULL;
    progress_step(PROGRESS_OUTER);
}

char *host_queue_start(struct host_queue *queue, const char *directory, struct fold_request request)
{
    *queue = (struct host_queue){.request = request};
    char *error = run_open(&queue->run, directory);
    size_t count = queue->run.hosts.count;
    queue->hosts = heap_zeroed(count, sizeof(struct queued_host *));
    progress_expect(PROGRESS_OUTER, count);
    /* With few hosts, the cores are better spent within each. */
    size_t width = pipeline_width();
    queue->pipeline = pipeline_start(count, !error && count >= 2 * width ? width : 1, load, queue);
    return error;
}

struct host *host_queue_next(struct host_queue *queue, char **error)
{
    if (queue->next)
        drop(queue, queue->next - 1);
    pipeline_await(queue->pipeline);
    struct queued_host *queued = queue->hosts[queue->next++];
    *error = queued->error;
    queued->error = NULL;
    host_drop_copies(&queued->host, &queue->seen, &queue->run);
    return &queued->host;
}

void host_queue_close(struct host_queue *queue)
{
    pipeline_finish(queue->pipeline);
    for (size_t number = 0; number < queue->run.hosts.count; number++)
        drop(queue, number);
    free(queue->hosts);
    map_free(&queue->seen);
    run_close(&queue->run);
}

static void note_start(void *start_ns, const struct replay_place *place)
{
    *(uint64_t *)start_ns = min_u64(*(uint64_t *)start_ns, host_command_start(place->host));
}

uint64_t run_command_start(const char *directory)
{
    uint64_t start_ns = UINT64_MAX;
    struct replay_losses losses = {0};
    free(replay_run(directory, &(struct replay_visitor){.context = &start_ns, .begin_host = note_start},
                    &losses));
    string_set_free(&losses.damage);
    return start_ns == UINT64_MAX ? 0 : start_ns;
}
