#include "stacks/writing/message.h"

#include <stdlib.h>

#include "stacks/jit/jit.h"
#include "stacks/symbols/symbols.h"

static struct jit *jit_of(struct message_writer *out, struct process_record *process)
{
    if (process->jit)
        return process->jit;
    struct jit *parent = NULL;
    for (size_t i = FORKS_MAX; i-- > 0;)
        if (process->forked_from[i].pid)
            parent = jit_new(out->writer, process->forked_from[i], parent);
    process->jit = jit_new(out->writer, process->about, parent);
    return process->jit;
}

static void add_marker(struct message_writer *out, uint32_t *id, enum frame_kind kind, const char *name)
{
    if (!*id)
        *id = sample_writer_frame(out->writer, &(struct stack_frame){.kind = kind, .function = name});
    *VECTOR_PUSH(&out->frames) = *id;
}

static void add_site(struct message_writer *out, const struct message *message, const struct call_site *site)
{
    if (site->frame) {
        *VECTOR_PUSH(&out->frames) = sample_writer_frame(out->writer, site->frame);
    } else if (site->binary) {
        const uint32_t *frames;
        size_t count = symbols_frames(out->symbols, site->binary, site->address, &frames);
        for (size_t i = 0; i < count; i++)
            *VECTOR_PUSH(&out->frames) = frames[i];
    } else {
        struct jit *jit = jit_of(out, message->thread->process);
        *VECTOR_PUSH(&out->frames) = jit_frame(jit, site->address, message->sample.time_ns);
    }
}

static uint32_t write_stack(struct message_writer *out, const struct message *message,
                            const struct call_site *sites)
{
    out->frames.count = 0;
    if (message->is_in_kernel)
        add_marker(out, &out->kernel_frame, FRAME_KERNEL, "[kernel]");
    for (size_t i = 0; i < message->site_count; i++)
        add_site(out, message, &sites[i]);
    if (message->site_count && !message->is_whole)
        add_marker(out, &out->broken_frame, FRAME_BROKEN, "[broken stack]");
    return out->frames.count ? sample_writer_stack(out->writer, out->frames.items, out->frames.count) : 0;
}

static uint32_t write_thread(struct sample_writer *writer, const struct thread_record *thread)
{
    struct sampled_thread about = thread->about;
    for (size_t i = 0; i < thread->ancestor_count; i++) {
        struct sampled_thread ancestor = {.pid = (uint32_t)thread->ancestors[i].process.inner_pid,
                                          .pid_namespace = thread->ancestors[i].pid_namespace,
                                          .parent = about.parent};
        about.parent = sample_writer_thread(writer, &ancestor);
    }
    return sample_writer_thread(writer, &about);
}

static void write_sample(struct message_writer *out, const struct message *message, uint32_t stack)
{
    struct thread_record *thread = message->thread;
    if (!thread->id)
        thread->id = write_thread(out->writer, thread);
    struct stack_sample sample = message->sample;
    sample.thread = thread->id;
    sample.stack = stack;
    sample_writer_add(out->writer, &sample);
}

static void count_sample(struct message_writer *out, const struct message *message,
                         const struct call_site *sites)
{
    const struct stack_sample *sample = &message->sample;
    bool is_native = message->site_count && !message->is_in_kernel && !sites->frame;
    if (sample->state == SAMPLE_RUNNING)
        symbols_count_sample(out->symbols, is_native ? sites->binary : NULL, is_native ? sites->address : 0,
                             sample->weight_ns * (1 + sample->repeats));
}

void message_write(struct message_writer *out, const struct message *message, const struct call_site *sites)
{
    switch (message->kind) {
    case MESSAGE_SAMPLE:
        count_sample(out, message, sites);
        write_sample(out, message, write_stack(out, message, sites));
        break;
    case MESSAGE_WAIT_STACK:
        message->thread->wait_stack = write_stack(out, message, sites);
        break;
    case MESSAGE_WAIT:
        write_sample(out, message, message->thread->wait_stack);
        break;
    case MESSAGE_JIT_MAPPING:
        jit_add_mapping(jit_of(out, message->process), message->text);
        free(message->text);
        break;
    case MESSAGE_HOOK_DUMP:
        jit_set_hook_dump(jit_of(out, message->process), message->fd);
        break;
    case MESSAGE_CLOSE_BINARY:
        symbols_close_binary(out->symbols, message->binary);
        binary_close_if_retired(message->binary);
        break;
    case MESSAGE_THREAD_END:
        free((char *)message->thread->about.name);
        free((char *)message->thread->about.program);
        free(message->thread);
        break;
    case MESSAGE_PROCESS_END:
        if (message->process->jit)
            jit_free(message->process->jit);
        free(message->process);
        break;
    case MESSAGE_WARNING:
        sample_writer_warn(out->writer, message->text);
        break;
    }
}
