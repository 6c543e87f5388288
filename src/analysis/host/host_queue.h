/* A run's hosts in order, each read and folded. Where there are many, the other cores read a few ahead. */
#ifndef ERGON_ANALYSIS_HOST_HOST_QUEUE_H
#define ERGON_ANALYSIS_HOST_HOST_QUEUE_H

#include "analysis/host/host.h"

struct host_queue {
    struct run run;
    struct fold_request request;
    size_t next;
    struct map seen; /* for host_drop_copies() */
    struct queued_host **hosts;
    struct pipeline *pipeline;
};

/* Returns NULL, or a message for free() if `directory` is not a run. Close the queue in either case. */
char *host_queue_start(struct host_queue *queue, const char *directory, struct fold_request request);

static inline bool host_queue_has_more(const struct host_queue *queue)
{
    return queue->next < queue->run.hosts.count;
}

/* The host lasts until the next call. `*error` is as from host_load(). */
struct host *host_queue_next(struct host_queue *queue, char **error);

void host_queue_close(struct host_queue *queue);

/* The earliest host_command_start() of a run, without folding anything; 0 if it has none. */
uint64_t run_command_start(const char *directory);

#endif
