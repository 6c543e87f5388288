#include "scheduler.h"

#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>

struct worker {
    pthread_t thread;
    pthread_mutex_t lock;
    TAILQ_HEAD(deque, packet) packets;
};

static struct worker workers[MAX_WORKERS];
static size_t worker_count;

/* Other threads add to the first worker's deque, and leave it to stealing to spread the work. */
static _Thread_local size_t self;

/* Packets that are queued or running. An empty deque proves nothing, since a running packet may add more. */
static atomic_size_t unfinished;

/* The workers and the caller of scheduler_drain() meet here before and after each drain, which also
 * publishes the two variables below. */
static pthread_barrier_t meeting;
static ergon_token callers_span;
static bool stopping;

void *packet_new(struct packet_type *type, size_t size)
{
    struct packet *packet = calloc(1, size);
    if (!packet)
        err(1, "cannot allocate a packet");
    packet->type = type;
    return packet;
}

void scheduler_add(struct packet *packet)
{
    struct worker *worker = &workers[self];
    atomic_fetch_add(&unfinished, 1);
    pthread_mutex_lock(&worker->lock);
    TAILQ_INSERT_TAIL(&worker->packets, packet, link);
    pthread_mutex_unlock(&worker->lock);
}

/* The owner takes the newest packet, which is still in its cache. A thief takes the oldest, which is likely
 * to lead to the most work. */
static struct packet *take_from(size_t owner)
{
    struct worker *worker = &workers[owner];
    pthread_mutex_lock(&worker->lock);
    struct packet *packet =
        owner == self ? TAILQ_LAST(&worker->packets, deque) : TAILQ_FIRST(&worker->packets);
    if (packet)
        TAILQ_REMOVE(&worker->packets, packet, link);
    pthread_mutex_unlock(&worker->lock);
    return packet;
}

static struct packet *find_packet(void)
{
    struct packet *packet = NULL;
    for (size_t i = 0; i < worker_count && !packet; i++)
        packet = take_from((self + i) % worker_count);
    return packet;
}

static void run_packet(struct packet *packet)
{
    struct packet_type *type = packet->type;
    ergon_begin(type->unit);
    type->run(packet);
    ergon_end(type->unit);
    free(packet);
    atomic_fetch_add(&type->executed, 1);
    atomic_fetch_sub(&unfinished, 1);
}

static void *work(void *worker)
{
    self = (size_t)((struct worker *)worker - workers);
    for (;;) {
        pthread_barrier_wait(&meeting);
        if (stopping)
            return NULL;

        /* The assist ends before the second meeting, while the caller's span is sure to be open. */
        ergon_assist_begin(callers_span);
        while (atomic_load(&unfinished) > 0) {
            struct packet *packet = find_packet();
            if (packet)
                run_packet(packet);
            else
                sched_yield();
        }
        ergon_assist_end();
        pthread_barrier_wait(&meeting);
    }
}

void scheduler_drain(void)
{
    callers_span = ergon_current();
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
}

void scheduler_start(size_t count)
{
    worker_count = count;
    pthread_barrier_init(&meeting, NULL, (unsigned)count + 1);
    for (struct worker *worker = workers; worker < workers + count; worker++) {
        pthread_mutex_init(&worker->lock, NULL);
        TAILQ_INIT(&worker->packets);
        if (pthread_create(&worker->thread, NULL, work, worker) != 0)
            errx(1, "cannot start %zu workers", count);
    }
}

void scheduler_stop(void)
{
    stopping = true;
    pthread_barrier_wait(&meeting);
    for (size_t i = 0; i < worker_count; i++)
        pthread_join(workers[i].thread, NULL);
}
