#include "stacks/writing/sample_queue.h"

#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/threads/background_thread.h"
#include "stacks/symbols/symbols.h"
#include "stacks/writing/message.h"

/* A batch is handed over early at this size, if the writing thread is free. */
#define SITES_ENOUGH 16384
/* Beyond the first, stacks are dropped. At the second, the caller waits, and perf counts what is lost. */
#define SITES_MAX (256 * 1024)
#define MESSAGES_MAX (128 * 1024)

struct batch {
    VECTOR(struct message) messages;
    VECTOR(struct call_site) sites;
    uint64_t complete_ns; /* 0 for no flush */
};

struct sample_queue {
    struct batch filling;
    struct batch handed; /* the writing thread's while `is_writing` */
    struct message_writer out;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool is_writing;
    bool stops;
};

static void write_batch(struct message_writer *out, struct batch *batch)
{
    size_t site = 0;
    VECTOR_EACH(message, &batch->messages) {
        message_write(out, message, message->site_count ? &batch->sites.items[site] : NULL);
        site += message->site_count;
    }
    if (batch->complete_ns)
        sample_writer_flush(out->writer, batch->complete_ns);
    batch->messages.count = batch->sites.count = batch->complete_ns = 0;
}

static void *write_batches(void *argument)
{
    struct sample_queue *queue = argument;
    prctl(PR_SET_NAME, "stack-writer");
    pthread_mutex_lock(&queue->lock);
    while (queue->is_writing || !queue->stops) {
        if (!queue->is_writing) {
            pthread_cond_wait(&queue->changed, &queue->lock);
            continue;
        }
        pthread_mutex_unlock(&queue->lock);
        write_batch(&queue->out, &queue->handed);
        pthread_mutex_lock(&queue->lock);
        queue->is_writing = false;
        pthread_cond_signal(&queue->changed);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

static void hand_over(struct sample_queue *queue, bool waits)
{
    pthread_mutex_lock(&queue->lock);
    while (waits && queue->is_writing)
        pthread_cond_wait(&queue->changed, &queue->lock);
    if (!queue->is_writing) {
        struct batch empty = queue->handed;
        queue->handed = queue->filling;
        queue->filling = empty;
        queue->is_writing = true;
        pthread_cond_signal(&queue->changed);
    }
    pthread_mutex_unlock(&queue->lock);
}

static void push(struct sample_queue *queue, struct message message)
{
    struct batch *batch = &queue->filling;
    *VECTOR_PUSH(&batch->messages) = message;
    if (batch->sites.count >= SITES_ENOUGH || batch->messages.count >= MESSAGES_MAX)
        hand_over(queue, batch->messages.count >= MESSAGES_MAX);
}

/* Returns false if there is no room for it. */
static bool copy_stack(struct batch *batch, struct message *message, const struct call_stack *stack)
{
    if (!stack || !stack->count)
        return true;
    if (batch->sites.count + stack->count > SITES_MAX)
        return false;
    VECTOR_RESERVE(&batch->sites, batch->sites.count + stack->count);
    memcpy(batch->sites.items + batch->sites.count, stack->sites, stack->count * sizeof *stack->sites);
    batch->sites.count += stack->count;
    message->site_count = (uint16_t)stack->count;
    message->is_whole = stack->is_whole;
    return true;
}

void sample_queue_add(struct sample_queue *queue, struct thread_record *thread,
                      const struct stack_sample *sample, const struct call_stack *stack, bool is_in_kernel)
{
    struct message message = {MESSAGE_SAMPLE, .thread = thread, .sample = *sample};
    if (copy_stack(&queue->filling, &message, stack))
        message.is_in_kernel = is_in_kernel;
    else
        message.sample.state = SAMPLE_LOST;
    push(queue, message);
}

void sample_queue_set_wait(struct sample_queue *queue, struct thread_record *thread,
                           const struct call_stack *stack, uint64_t time_ns)
{
    struct message message = {MESSAGE_WAIT_STACK, .thread = thread, .sample.time_ns = time_ns};
    copy_stack(&queue->filling, &message, stack);
    push(queue, message);
}

void sample_queue_add_wait(struct sample_queue *queue, struct thread_record *thread,
                           const struct stack_sample *sample)
{
    push(queue, (struct message){MESSAGE_WAIT, .thread = thread, .sample = *sample});
}

void sample_queue_add_jit_mapping(struct sample_queue *queue, struct process_record *process,
                                  const char *path)
{
    push(queue, (struct message){MESSAGE_JIT_MAPPING, .process = process, .text = heap_format("%s", path)});
}

void sample_queue_set_hook_dump(struct sample_queue *queue, struct process_record *process, int fd)
{
    push(queue, (struct message){MESSAGE_HOOK_DUMP, .process = process, .fd = fd});
}

void sample_queue_close_binary(struct sample_queue *queue, struct binary *binary)
{
    push(queue, (struct message){MESSAGE_CLOSE_BINARY, .binary = binary});
}

void sample_queue_end_thread(struct sample_queue *queue, struct thread_record *thread)
{
    push(queue, (struct message){MESSAGE_THREAD_END, .thread = thread});
}

void sample_queue_end_process(struct sample_queue *queue, struct process_record *process)
{
    push(queue, (struct message){MESSAGE_PROCESS_END, .process = process});
}

void sample_queue_warn(struct sample_queue *queue, char *warning)
{
    push(queue, (struct message){MESSAGE_WARNING, .text = warning});
}

void sample_queue_flush(struct sample_queue *queue, uint64_t complete_ns)
{
    queue->filling.complete_ns = complete_ns;
    hand_over(queue, false);
}

static void free_queue(struct sample_queue *queue)
{
    symbols_free(queue->out.symbols);
    sample_writer_close(queue->out.writer);
    free(queue->out.frames.items);
    free(queue->filling.messages.items);
    free(queue->filling.sites.items);
    free(queue->handed.messages.items);
    free(queue->handed.sites.items);
    free(queue);
}

struct sample_queue *sample_queue_start(struct sample_writer *writer, bool asks_debuginfod)
{
    struct sample_queue *queue = heap_zeroed(1, sizeof *queue);
    queue->out.writer = writer;
    queue->out.symbols = symbols_new(writer, asks_debuginfod);
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->changed, NULL);
    if (background_thread_start(&queue->thread, write_batches, queue) == 0)
        return queue;
    free_queue(queue);
    return NULL;
}

void sample_queue_stop(struct sample_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->stops = true;
    pthread_cond_signal(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    pthread_join(queue->thread, NULL);
    write_batch(&queue->out, &queue->filling);
    free_queue(queue);
}
