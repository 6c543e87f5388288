/* The threads, frames and stacks that a stack sampler's samples refer to, and the blocks of those samples. */
#ifndef ERGON_FORMAT_STACKS_STACK_TABLE_H
#define ERGON_FORMAT_STACKS_STACK_TABLE_H

#include "base/containers/trie.h"
#include "format/read/codec.h"
#include "format/record/telemetry.h"
#include "format/stacks/stack_samples.h"

/* No id reaches it. */
#define STACK_TABLE_ID_LIMIT (1U << 21)

/* Every table starts with it. */
#define OVERFLOW_FRAME 1

/* What a BLOCK_STACK_TABLE lists. The numbers are stored: only append. */
enum table_part {
    PART_TEXTS,
    PART_FRAMES,
    PART_STACKS,
    PART_THREADS,
    PART_COUNT,
};

/* As they are stored, with the ids of texts. Text 0 is empty. */

struct stored_frame {
    uint64_t offset;
    uint32_t kind;
    uint32_t function;
    uint32_t file;
    uint32_t line;
    uint32_t library;
    uint32_t unused; /* so that it has no padding to hash */
};

struct stored_thread {
    uint64_t pid_namespace;
    uint64_t since_ns;
    uint32_t pid;
    uint32_t tid;
    uint32_t rank_plus_one;
    uint32_t pass;
    uint32_t name;
    uint32_t program;
    uint32_t parent;
    uint32_t unused;
};

void code_stored_frame(struct codec *codec, struct stored_frame *frame);
void code_stored_thread(struct codec *codec, struct stored_thread *thread);
void code_stack(struct codec *codec, uint32_t id, struct trie_node *stack);

/* Zero it to start. Its texts point into the meta entries that it was read from. */
struct stack_table {
    VECTOR(const char *) texts;
    VECTOR(struct stored_frame) frames;
    VECTOR(struct trie_node) stacks; /* the caller's stack, and a frame */
    VECTOR(struct stored_thread) threads;
};

void stack_table_read(struct stack_table *table, const byte_string *meta);
void stack_table_free(struct stack_table *table);

/* These give zeros and empty texts for an id that was lost. */
struct stack_frame stack_table_frame(const struct stack_table *table, uint32_t id);
struct trie_node stack_table_stack(const struct stack_table *table, uint32_t id);
struct sampled_thread stack_table_thread(const struct stack_table *table, uint32_t id);

/* Goes through the samples of a BLOCK_STACK_SAMPLES. The block's time is the writer's `complete_ns`. */
struct sample_coder {
    struct codec codec;
    struct stack_sample last;
};

/* Returns false if the block refers to threads or stacks that were written after the table was read. */
bool samples_begin(struct sample_coder *coder, const struct sampler_block *block,
                   const struct stack_table *table);

/* Returns false at the end of the block, and at a malformed sample, which sets `codec.in.failed`. */
bool samples_next(struct sample_coder *coder, struct stack_sample *sample);

void code_sample(struct sample_coder *coder, struct stack_sample *sample);

/* The time of the first of its repeats. */
static inline uint64_t sample_first_ns(const struct stack_sample *sample)
{
    return sample->time_ns - sample->repeats * sample->weight_ns;
}

/* Splits off and returns those of a sample's repeats that are before a time; `weight_ns` is 0 in a part that
 * is left with none. */
struct stack_sample sample_take_before(struct stack_sample *sample, uint64_t time_ns);

#endif
