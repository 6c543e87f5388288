#include "base/threads/pipeline.h"

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/containers/heap.h"
#include "base/threads/background_thread.h"

/* More would only wait for the thread that takes the results, and add to the memory. */
#define WIDTH_MAX 8

struct pipeline {
    void (*work)(void *context, size_t task);
    void *context;
    pthread_t threads[WIDTH_MAX];
    size_t thread_count;
    size_t lead; /* the most results that may wait */

    pthread_mutex_t lock;
    pthread_cond_t has_room;
    pthread_cond_t has_result;
    size_t count;
    size_t begun;
    size_t taken;
    bool is_done[2 * WIDTH_MAX]; /* by task, modulo `lead` */
};

static _Thread_local bool is_worker;

size_t pipeline_width(void)
{
    cpu_set_t cpus;
    if (is_worker)
        return 1;
    /* It fails where there are more CPUs than the set holds. */
    return sched_getaffinity(0, sizeof cpus, &cpus) ? WIDTH_MAX : min_u64(CPU_COUNT(&cpus), WIDTH_MAX);
}

static void *keep_working(void *argument)
{
    struct pipeline *pipeline = argument;
    is_worker = true;
    pthread_mutex_lock(&pipeline->lock);
    while (pipeline->begun < pipeline->count) {
        if (pipeline->begun == pipeline->taken + pipeline->lead) {
            pthread_cond_wait(&pipeline->has_room, &pipeline->lock);
            continue;
        }
        size_t task = pipeline->begun++;
        pthread_mutex_unlock(&pipeline->lock);
        pipeline->work(pipeline->context, task);
        pthread_mutex_lock(&pipeline->lock);
        pipeline->is_done[task % pipeline->lead] = true;
        pthread_cond_signal(&pipeline->has_result);
    }
    pthread_cond_broadcast(&pipeline->has_room);
    pthread_mutex_unlock(&pipeline->lock);
    return NULL;
}

struct pipeline *pipeline_start(size_t count, size_t width, void (*work)(void *context, size_t task),
                                void *context)
{
    struct pipeline *pipeline = heap_zeroed(1, sizeof *pipeline);
    width = min_u64(min_u64(width, count), WIDTH_MAX);
    *pipeline = (struct pipeline){.work = work,
                                  .context = context,
                                  .lead = 2 * width,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .has_room = PTHREAD_COND_INITIALIZER,
                                  .has_result = PTHREAD_COND_INITIALIZER,
                                  .count = count};
    while (width > 1 && pipeline->thread_count < width &&
           background_thread_start(&pipeline->threads[pipeline->thread_count], keep_working, pipeline) == 0)
        pipeline->thread_count++;
    return pipeline;
}

void pipeline_await(struct pipeline *pipeline)
{
    if (!pipeline->thread_count) {
        pipeline->work(pipeline->context, pipeline->taken++);
        return;
    }
    pthread_mutex_lock(&pipeline->lock);
    while (!pipeline->is_done[pipeline->taken % pipeline->lead])
        pthread_cond_wait(&pipeline->has_result, &pipeline->lock);
    pipeline->is_done[pipeline->taken++ % pipeline->lead] = false;
    pthread_cond_signal(&pipeline->has_room);
    pthread_mutex_unlock(&pipeline->lock);
}

void pipeline_finish(struct pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->lock);
    pipeline->count = pipeline->begun;
    pthread_cond_broadcast(&pipeline->has_room);
    pthread_mutex_unlock(&pipeline->lock);
    for (size_t i = 0; i < pipeline->thread_count; i++)
        pthread_join(pipeline->threads[i], NULL);
    free(pipeline);
}
