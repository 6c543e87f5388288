/* Numbered tasks, done on the other cores a little ahead of one thread that takes their results in order.
 * Not for libergon. */
#ifndef ERGON_BASE_THREADS_PIPELINE_H
#define ERGON_BASE_THREADS_PIPELINE_H

#include <stddef.h>

struct pipeline;

/* How many threads a pipeline would have. Within a task it is 1, as the cores are taken. */
size_t pipeline_width(void);

/* With a `width` of 1 it starts no thread, and each task is done when it is awaited. */
struct pipeline *pipeline_start(size_t count, size_t width, void (*work)(void *context, size_t task),
                                void *context);

/* Returns once the next task has been done. */
void pipeline_await(struct pipeline *pipeline);

/* Waits for the tasks that have begun, drops the others, and frees the pipeline. */
void pipeline_finish(struct pipeline *pipeline);

#endif
