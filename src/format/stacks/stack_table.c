#include "format/stacks/stack_table.h"

#include <stdlib.h>

#include "format/read/reader.h"

#define STATE_BITS 3
#define HAS_WEIGHT (1U << STATE_BITS)
#define HAS_REPEATS (2U << STATE_BITS)

/* So that no product of the two overflows. */
#define WEIGHT_NS_LIMIT (1ULL << 42)
#define REPEATS_LIMIT (1U << 20)

#define CODE_ID(codec, field) CODE_BELOW(codec, field, STACK_TABLE_ID_LIMIT)

void code_stored_frame(struct codec *codec, struct stored_frame *frame)
{
    CODE(codec, frame->kind);
    CODE_ID(codec, frame->function);
    CODE_ID(codec, frame->file);
    CODE(codec, frame->line);
    CODE_ID(codec, frame->library);
    CODE(codec, frame->offset);
}

void code_stored_thread(struct codec *codec, struct stored_thread *thread)
{
    CODE(codec, thread->pid);
    CODE(codec, thread->tid);
    CODE(codec, thread->pid_namespace);
    CODE(codec, thread->since_ns);
    CODE(codec, thread->rank_plus_one);
    CODE_BELOW(codec, thread->pass, META_PASSES_MAX);
    CODE_ID(codec, thread->name);
    CODE_ID(codec, thread->program);
    CODE_ID(codec, thread->parent);
}

/* The caller is mostly the stack just before. */
void code_stack(struct codec *codec, uint32_t id, struct trie_node *stack)
{
    stack->parent = id - 1 - (uint32_t)codec_below(codec, id - 1 - stack->parent, id);
    CODE_ID(codec, stack->value);
}

static void read_item(struct stack_table *table, uint64_t part, uint32_t id, struct codec *codec)
{
    switch (part) {
    case PART_TEXTS:
        *VECTOR_AT(&table->texts, id) = wire_get_string(&codec->in);
        break;
    case PART_FRAMES:
        code_stored_frame(codec, VECTOR_AT(&table->frames, id));
        break;
    case PART_STACKS:
        code_stack(codec, id, VECTOR_AT(&table->stacks, id));
        break;
    default:
        code_stored_thread(codec, VECTOR_AT(&table->threads, id));
    }
}

void stack_table_read(struct stack_table *table, const byte_string *meta)
{
    struct meta_entry entry;
    for (struct wire_reader in = bytes_reader(meta); meta_next(&in, &entry, NULL);) {
        if (entry.kind != BLOCK_STACK_TABLE)
            continue;
        struct codec codec = {.in = entry.items};
        uint64_t part = wire_get(&codec.in);
        for (uint32_t id = wire_get_u32(&codec.in);
             part < PART_COUNT && id && id < STACK_TABLE_ID_LIMIT && codec_goes_on(&codec); id++)
            read_item(table, part, id, &codec);
    }
}

void stack_table_free(struct stack_table *table)
{
    free(table->texts.items);
    free(table->frames.items);
    free(table->stacks.items);
    free(table->threads.items);
    *table = (struct stack_table){0};
}

static const char *text_of(const struct stack_table *table, uint32_t id)
{
    return id < table->texts.count && table->texts.items[id] ? table->texts.items[id] : "";
}

struct stack_frame stack_table_frame(const struct stack_table *table, uint32_t id)
{
    struct stored_frame stored =
        id < table->frames.count ? table->frames.items[id] : (struct stored_frame){0};
    return (struct stack_frame){stored.kind < FRAME_KIND_COUNT ? stored.kind : FRAME_NATIVE,
                                text_of(table, stored.function),
                                text_of(table, stored.file),
                                stored.line,
                                text_of(table, stored.library),
                                stored.offset};
}

struct trie_node stack_table_stack(const struct stack_table *table, uint32_t id)
{
    return id < table->stacks.count ? table->stacks.items[id] : (struct trie_node){0};
}

struct sampled_thread stack_table_thread(const struct stack_table *table, uint32_t id)
{
    struct stored_thread stored =
        id < table->threads.count ? table->threads.items[id] : (struct stored_thread){0};
    return (struct sampled_thread){
        stored.pid,           stored.tid,  stored.pid_namespace,        stored.since_ns,
        stored.rank_plus_one, stored.pass, text_of(table, stored.name), text_of(table, stored.program),
        stored.parent};
}

void code_sample(struct sample_coder *coder, struct stack_sample *sample)
{
    struct codec *codec = &coder->codec;
    uint64_t flags = codec_number(codec, sample->state | (sample->repeats ? HAS_REPEATS : 0) |
                                             (sample->weight_ns != coder->last.weight_ns ? HAS_WEIGHT : 0));
    sample->state = (enum sample_state)(flags % HAS_WEIGHT);
    CODE_ID(codec, sample->thread);
    CODE_ID(codec, sample->stack);
    uint64_t step = sample->time_ns - coder->last.time_ns;
    uint64_t zigzag = codec_number(codec, step << 1 ^ -(step >> 63));
    sample->time_ns = coder->last.time_ns + (zigzag >> 1 ^ -(zigzag & 1));
    sample->weight_ns =
        flags & HAS_WEIGHT ? codec_below(codec, sample->weight_ns, WEIGHT_NS_LIMIT) : coder->last.weight_ns;
    if (flags & HAS_REPEATS)
        CODE_BELOW(codec, sample->repeats, REPEATS_LIMIT);
    codec->in.failed |= sample->time_ns > INT64_MAX || sample_first_ns(sample) > sample->time_ns;
    coder->last = *sample;
}

bool samples_begin(struct sample_coder *coder, const struct sampler_block *block,
                   const struct stack_table *table)
{
    *coder = (struct sample_coder){.codec.in = block->contents, .last.time_ns = block->monotonic_ns};
    uint64_t threads = wire_get(&coder->codec.in);
    uint64_t stacks = wire_get(&coder->codec.in);
    return threads <= excess(table->threads.count, 1) && stacks <= excess(table->stacks.count, 1);
}

bool samples_next(struct sample_coder *coder, struct stack_sample *sample)
{
    while (codec_goes_on(&coder->codec)) {
        *sample = (struct stack_sample){0};
        code_sample(coder, sample);
        if (!coder->codec.in.failed && sample->weight_ns && sample->state < SAMPLE_STATE_COUNT)
            return true;
    }
    return false;
}

struct stack_sample sample_take_before(struct stack_sample *sample, uint64_t time_ns)
{
    struct stack_sample before = *sample;
    uint64_t first_ns = sample_first_ns(sample);
    if (!sample->weight_ns || time_ns <= first_ns)
        return (struct stack_sample){0};
    if (time_ns > sample->time_ns) {
        sample->weight_ns = 0;
        return before;
    }
    before.repeats = (uint32_t)((time_ns - 1 - first_ns) / sample->weight_ns);
    before.time_ns = first_ns + before.repeats * sample->weight_ns;
    sample->repeats -= before.repeats + 1;
    return before;
}
