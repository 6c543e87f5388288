/* What passes through the queue, and what the writing thread does with it. */
#ifndef ERGON_STACKS_WRITING_MESSAGE_H
#define ERGON_STACKS_WRITING_MESSAGE_H

#include "base/containers/heap.h"
#include "stacks/writing/sample_queue.h"

struct message {
    enum message_kind {
        MESSAGE_SAMPLE,
        MESSAGE_WAIT_STACK,
        MESSAGE_WAIT,
        MESSAGE_JIT_MAPPING,
        MESSAGE_HOOK_DUMP,
        MESSAGE_CLOSE_BINARY,
        MESSAGE_THREAD_END,
        MESSAGE_PROCESS_END,
        MESSAGE_WARNING,
    } kind;
    uint16_t site_count; /* its sites are the next so many of its batch */
    bool is_whole;
    bool is_in_kernel;
    union {
        struct thread_record *thread;
        struct process_record *process;
        struct binary *binary;
    };
    union {
        struct stack_sample sample;
        char *text;
        int fd;
    };
};

struct message_writer {
    struct sample_writer *writer;
    struct symbols *symbols;
    uint32_t kernel_frame; /* these two are 0 until they are needed */
    uint32_t broken_frame;
    VECTOR(uint32_t) frames;
};

void message_write(struct message_writer *out, const struct message *message, const struct call_site *sites);

#endif
