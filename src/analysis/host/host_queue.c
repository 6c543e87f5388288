#include "analysis/host/host_queue.h"

#include <stdlib.h>

#include "analysis/energy/plausibility.h"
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
    queued->error = host_load(&queued->host, queue->view);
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

char *host_queue_open(struct host_queue *queue, const char *directory, enum fold_views view)
{
    *queue = (struct host_queue){.view = view};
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
