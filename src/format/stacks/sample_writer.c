#include "format/stacks/sample_writer.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"
#include "format/stacks/stack_table.h"

/* These keep memory flat. Past the first, a new stack keeps its known callers and its innermost frame; past
 * the second, only that frame. */
#define WHOLE_STACKS_MAX (3U << 18)
#define CUT_STACKS_MAX (7U << 17)
#define FRAMES_MAX (1U << 17)
#define THREADS_MAX (1U << 18)

#define TEXT_MAX 2048
#define ENTRY_BYTES (META_TEXT_MAX - 2 * TEXT_MAX)

struct sample_writer {
    struct meta_writer meta;
    struct telemetry_writer lane;
    struct string_set texts;
    VECTOR(struct stored_frame) frames;
    struct map frame_index;
    struct trie stacks;
    VECTOR(struct stored_thread) threads;
    struct map thread_index;
    struct string_set warnings;

    /* What is still to be written. */
    uint32_t written[PART_COUNT]; /* the last id */
    VECTOR(uint32_t) renamed;
    VECTOR(struct stack_sample) samples;
    uint64_t complete_ns;
    bool has_lost_samples;
};

static uint32_t text_id(struct sample_writer *writer, const char *text)
{
    char cut[TEXT_MAX];
    text_copy(cut, sizeof cut, text ? text : "");
    return string_set_add(&writer->texts, cut);
}

int sample_writer_open(struct sample_writer **writer, const char *run, uint64_t run_id,
                       uint64_t segment_bytes, uint64_t segment_age_ns)
{
    struct sample_writer *opened = heap_zeroed(1, sizeof *opened);
    int error = meta_create(&opened->meta, run, run_id, (struct meta_job){.role = ROLE_STACK_SAMPLER},
                            clock_monotonic_ns(), false);
    *writer = error ? NULL : opened;
    if (error) {
        appender_close(&opened->meta.file);
        free(opened);
        return error;
    }
    opened->lane = (struct telemetry_writer){&opened->meta, segment_bytes, .segment_age_ns = segment_age_ns};
    text_id(opened, "");
    sample_writer_frame(opened, &(struct stack_frame){FRAME_OVERFLOW, .function = OVERFLOW_FUNCTION});
    return 0;
}

uint32_t sample_writer_thread(struct sample_writer *writer, const struct sampled_thread *thread)
{
    struct sampled_thread others = {.rank_plus_one = thread->rank_plus_one, thread->pass, "[other threads]"};
    if (writer->threads.count >= THREADS_MAX) {
        sample_writer_warn(writer, warning_new(WARN_TOO_MANY_SAMPLED_THREADS, THREADS_MAX));
        thread = &others;
    }
    struct stored_thread stored = {thread->pid_namespace,
                                   thread->since_ns,
                                   thread->pid,
                                   thread->tid,
                                   thread->rank_plus_one,
                                   thread->pass,
                                   text_id(writer, thread->name),
                                   text_id(writer, thread->program),
                                   .parent = thread->parent};
    uint32_t id = map_number(&writer->thread_index, hash_bytes(&stored, sizeof stored)) + 1;
    *VECTOR_AT(&writer->threads, id) = stored;
    return id;
}

static struct stored_frame store_frame(struct sample_writer *writer, const struct stack_frame *frame)
{
    return (struct stored_frame){frame->offset,
                                 frame->kind,
                                 text_id(writer, frame->function),
                                 text_id(writer, frame->file),
                                 frame->line,
                                 .library = text_id(writer, frame->library)};
}

static uint32_t known_text(const struct sample_writer *writer, const char *text)
{
    return string_set_find(&writer->texts, text ? text : "") - 1;
}

uint32_t sample_writer_frame(struct sample_writer *writer, const struct stack_frame *frame)
{
    bool is_full = writer->frames.count >= FRAMES_MAX;
    struct stored_frame stored = !is_full
                                     ? store_frame(writer, frame)
                                     : (struct stored_frame){frame->offset,
                                                             frame->kind,
                                                             known_text(writer, frame->function),
                                                             known_text(writer, frame->file),
                                                             frame->line,
                                                             .library = known_text(writer, frame->library)};
    uint64_t key = hash_bytes(&stored, sizeof stored);
    if (is_full)
        return (uint32_t)max_u64(map_get(&writer->frame_index, key), OVERFLOW_FRAME);
    uint32_t id = map_number(&writer->frame_index, key) + 1;
    if (id >= writer->frames.count)
        *VECTOR_AT(&writer->frames, id) = stored;
    return id;
}

void sample_writer_rename(struct sample_writer *writer, uint32_t id, const struct stack_frame *frame)
{
    if (id <= OVERFLOW_FRAME || id >= writer->frames.count)
        return;
    writer->frames.items[id] = store_frame(writer, frame);
    if (id <= writer->written[PART_FRAMES])
        *VECTOR_PUSH(&writer->renamed) = id;
}

uint32_t sample_writer_stack(struct sample_writer *writer, const uint32_t *frames, size_t count)
{
    struct trie *stacks = &writer->stacks;
    uint32_t stack = 0;
    for (uint32_t known; count && (known = trie_find(stacks, stack, frames[count - 1])); count--)
        stack = known;
    if (count && stacks->nodes.count >= WHOLE_STACKS_MAX) {
        uint32_t cut = trie_find(stacks, stack, OVERFLOW_FRAME);
        if (!(cut && trie_find(stacks, cut, frames[0])))
            cut = trie_child(stacks, stacks->nodes.count < CUT_STACKS_MAX ? stack : 0, OVERFLOW_FRAME);
        return trie_child(stacks, cut, frames[0]);
    }
    while (count)
        stack = trie_child(stacks, stack, frames[--count]);
    return stack;
}

void sample_writer_add(struct sample_writer *writer, const struct stack_sample *sample)
{
    *VECTOR_PUSH(&writer->samples) = *sample;
}

static void code_item(struct sample_writer *writer, enum table_part part, uint32_t id, struct codec *codec)
{
    if (part == PART_TEXTS)
        bytes_add(codec->out, writer->texts.strings.items[id], strlen(writer->texts.strings.items[id]) + 1);
    else if (part == PART_FRAMES)
        code_stored_frame(codec, &writer->frames.items[id]);
    else if (part == PART_STACKS)
        code_stack(codec, id, &writer->stacks.nodes.items[id]);
    else
        code_stored_thread(codec, &writer->threads.items[id]);
}

/* Writes the items after `*last` and before `end`, and moves it on. Returns 0 or a negative errno. */
static int write_items(struct sample_writer *writer, enum table_part part, uint32_t *last, size_t end)
{
    byte_string items = {0};
    struct codec codec = {.out = &items};
    int error = 0;
    for (uint32_t id = *last + 1; id < end && !error; items.count = 0) {
        codec_number(&codec, part);
        codec_number(&codec, id);
        while (id < end && items.count < ENTRY_BYTES)
            code_item(writer, part, id++, &codec);
        error =
            meta_write(&writer->meta, &(struct meta_entry){BLOCK_STACK_TABLE, .items = bytes_reader(&items)});
        *last = error ? *last : id - 1;
    }
    free(items.items);
    return error;
}

/* Each part refers only to those before it. What fails is tried again at the next flush. */
static int write_table(struct sample_writer *writer)
{
    const size_t ends[PART_COUNT] = {writer->texts.strings.count, writer->frames.count,
                                     writer->stacks.nodes.count, writer->threads.count};
    int error = 0;
    for (enum table_part part = 0; part < PART_COUNT && !error; part++)
        error = write_items(writer, part, &writer->written[part], ends[part]);
    while (writer->renamed.count && !error) {
        uint32_t id = writer->renamed.items[writer->renamed.count - 1];
        error = write_items(writer, PART_FRAMES, &(uint32_t){id - 1}, id + 1);
        writer->renamed.count -= !error;
    }
    return error;
}

/* Only the last block moves the promise on. */
static int write_samples(struct sample_writer *writer, uint64_t complete_ns)
{
    byte_string contents = {0};
    size_t next = 0;
    int error = 0;
    do {
        size_t end = min_u64(writer->samples.count, next + ENTRY_BYTES / (6 * WIRE_VARINT_MAX));
        if (end == writer->samples.count)
            writer->complete_ns = max_u64(writer->complete_ns, complete_ns);
        struct sample_coder coder = {.codec.out = &contents, .last.time_ns = writer->complete_ns};
        contents.count = 0;
        codec_number(&coder.codec, writer->written[PART_THREADS]);
        codec_number(&coder.codec, writer->written[PART_STACKS]);
        for (; next < end; next++)
            code_sample(&coder, &writer->samples.items[next]);
        error = telemetry_write_samples(&writer->lane, writer->complete_ns, contents.items, contents.count);
    } while (next < writer->samples.count && !error);
    free(contents.items);
    return error;
}

/* Samples whose table cannot be written are dropped, but the promise still goes out: the archiver waits for
 * it. */
void sample_writer_flush(struct sample_writer *writer, uint64_t complete_ns)
{
    uint64_t first_ns = writer->samples.count ? writer->samples.items[0].time_ns : 0;
    int table_error = write_table(writer);
    if (table_error)
        writer->samples.count = 0;
    int error = write_samples(writer, complete_ns);
    writer->samples.count = 0;
    if ((!error && !table_error) || !first_ns || writer->has_lost_samples)
        return;
    writer->has_lost_samples = true;
    AUTO_FREE char *loss =
        warning_new(WARN_SAMPLES_NOT_WRITTEN, (double)excess(first_ns, writer->meta.start_ns) / NS_PER_S,
                    file_error_text(table_error ? table_error : error));
    meta_write(&writer->meta, &(struct meta_entry){BLOCK_LOSS, .text = loss});
}

void sample_writer_warn(struct sample_writer *writer, char *warning)
{
    if (!string_set_find(&writer->warnings, warning))
        meta_write(&writer->meta, &(struct meta_entry){BLOCK_WARNING, .text = warning});
    string_set_take(&writer->warnings, warning);
}

void sample_writer_close(struct sample_writer *writer)
{
    uint64_t now_ns = clock_monotonic_ns();
    sample_writer_flush(writer, now_ns);
    telemetry_close(&writer->lane);
    meta_write(&writer->meta,
               &(struct meta_entry){BLOCK_EXIT, .exit = {ENDING_EXITED, 0, now_ns, writer->lane.sequence}});
    appender_close(&writer->meta.file);
    string_set_free(&writer->texts);
    free(writer->frames.items);
    map_free(&writer->frame_index);
    trie_free(&writer->stacks);
    free(writer->threads.items);
    map_free(&writer->thread_index);
    string_set_free(&writer->warnings);
    free(writer->renamed.items);
    free(writer->samples.items);
    free(writer);
}
