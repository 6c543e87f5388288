/* A run's hosts in order, each read and folded. Where there are many, the other cores read a few ahead. */
#ifndef ERGON_ANALYSIS_HOST_HOST_QUEUE_H
#define ERGON_ANALYSIS_HOST_HOST_QUEUE_H

#include "analysis/fold/fold.h"
#include "analysis/host/host.h"

struct host_queue {
    struct run run;
    enum fold_views view;
    size_t next;
    struct map seen; /* for host_drop_copies() */
    struct queued_host **hosts;
    struct pipeline *pipeline;
};

/* Returns NULL, or a message for free() if `directory` is not a run. Close the queue in either case. */
char *host_queue_open(struct host_queue *queue, const char *directory, enum fold_views view);

static inline bool host_queue_has_more(const struct host_queue *queue)
{
    return queue->next < queue->run.hosts.count;
}

/* The host lasts until the next call. `*error` is as from host_load(). */
struct host *host_queue_next(struct host_queue *queue, char **error);

void host_queue_close(struct host_queue *queue);

#endif
