/* The thread that names and writes samples, and the bounded queue that feeds it. Naming can take seconds, and
 * the thread that takes samples, which is the only one to call these, must not wait for it. */
#ifndef ERGON_STACKS_WRITING_SAMPLE_QUEUE_H
#define ERGON_STACKS_WRITING_SAMPLE_QUEUE_H

#include "format/stacks/sample_writer.h"
#include "stacks/jit/jit.h"
#include "stacks/unwind/unwind.h"

#define FORKS_MAX 4

/* The caller allocates each with the rest zeroed. From its first use, it is the writing thread's. */
struct process_record {
    struct jit_process about;
    struct jit_process forked_from[FORKS_MAX]; /* with no exec since, the nearest first; then zeros */
    struct jit *jit;
};

struct ancestor {
    uint64_t pid_namespace;
    struct jit_process process;
};

struct thread_record {
    struct process_record *process;
    struct sampled_thread about; /* its two texts are allocated too */
    uint32_t id;
    uint32_t wait_stack;
    size_t ancestor_count;
    struct ancestor ancestors[]; /* of its process, the oldest first */
};

struct sample_queue;

/* It takes over `writer`. Returns NULL if there is no thread to be had. */
struct sample_queue *sample_queue_start(struct sample_writer *writer, bool asks_debuginfod);

/* Writes all that is queued, closes the writer and frees the queue. */
void sample_queue_stop(struct sample_queue *queue);

/* `sample` lacks its thread and its stack, and `stack` may be NULL. If the queue is full, it is lost. */
void sample_queue_add(struct sample_queue *queue, struct thread_record *thread,
                      const struct stack_sample *sample, const struct call_stack *stack, bool is_in_kernel);

/* The second adds a sample with the stack that the first last gave for its thread. */
void sample_queue_set_wait(struct sample_queue *queue, struct thread_record *thread,
                           const struct call_stack *stack, uint64_t time_ns);
void sample_queue_add_wait(struct sample_queue *queue, struct thread_record *thread,
                           const struct stack_sample *sample);

void sample_queue_add_jit_mapping(struct sample_queue *queue, struct process_record *process,
                                  const char *path);

/* It takes `fd`. */
void sample_queue_set_hook_dump(struct sample_queue *queue, struct process_record *process, int fd);

/* Once the samples so far are named, this closes a binary that was retired. */
void sample_queue_close_binary(struct sample_queue *queue, struct binary *binary);

/* Each frees what it is given. A process ends after its threads. */
void sample_queue_end_thread(struct sample_queue *queue, struct thread_record *thread);
void sample_queue_end_process(struct sample_queue *queue, struct process_record *process);
void sample_queue_warn(struct sample_queue *queue, char *warning);

/* Hands over what was added. See sample_writer_flush(). */
void sample_queue_flush(struct sample_queue *queue, uint64_t complete_ns);

#endif
