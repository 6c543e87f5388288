#include "format/record/builder.h"

#include <stdlib.h>

#include "base/containers/heap.h"
#include "base/file.h"
#include "format/record/buffer.h"
#include "format/record/layout.h"

struct builder {
    int error;
    uint64_t end_ns; /* of the latest dispatch */
    uint64_t sequence;
    struct meta_writer meta;
    struct appender segment;
    uint8_t *cursor; /* NULL between blocks */
    uint8_t block[BUFFER_SIZE + DISPATCH_SIZE_MAX + DISPATCH_LATER_ROOM(EVENT_INDICES_MAX) + RECORD_SIZE_MAX];
};

struct builder *builder_start(const char *run, const struct meta_process *identity)
{
    struct builder *builder = heap_zeroed(1, sizeof *builder);
    struct meta_writer *meta = &builder->meta;
    meta->file.held.fd = builder->segment.held.fd = -1;
    builder->end_ns = identity->start_monotonic_ns;
    int error = file_path(meta->directory, "%s/" LAYOUT_HOST_PREFIX "%s", run, identity->host);
    error = error ? error : file_make_directories(meta->directory);
    error = error ? error : layout_add_process(meta->directory, identity->pid);
    error = error ? error : file_path(meta->file.path, "%s/" LAYOUT_META, meta->directory);
    error = error ? error : appender_create(&meta->file);
    error = error ? error : file_path(builder->segment.path, LAYOUT_SEGMENT, meta->directory, 0, 0);
    builder->error = error ? error : appender_create(&builder->segment);
    builder_describe(builder, &(struct meta_entry){.kind = BLOCK_PROCESS, .process = *identity});
    return builder;
}

void builder_describe(struct builder *builder, const struct meta_entry *entry)
{
    if (!builder->error)
        builder->error = meta_write(&builder->meta, entry);
}

static void open_block(struct builder *builder)
{
    struct spans_prologue prologue = {.thread_block = (uint32_t)builder->sequence,
                                      .start = {.tick = builder->end_ns, .monotonic_ns = builder->end_ns},
                                      .rate = clock_rate(1, 1)};
    builder->cursor = record_put_prologue(
        builder->block + sizeof(struct block_header) + sizeof(struct spans_head), &prologue);
}

static void close_block(struct builder *builder)
{
    struct spans_head head = {builder->sequence++, builder->end_ns, builder->end_ns};
    memcpy(builder->block + sizeof(struct block_header), &head, sizeof head);
    size_t size = block_seal(builder->block, BLOCK_SPANS, builder->cursor);
    if (!builder->error)
        builder->error = appender_write(&builder->segment, builder->block, size);
    builder->cursor = NULL;
}

void builder_add(struct builder *builder, const struct dispatch *dispatch)
{
    if (builder->cursor && builder->cursor >= builder->block + BUFFER_SIZE)
        close_block(builder);
    if (!builder->cursor)
        open_block(builder);
    builder->cursor = record_put_dispatch(builder->cursor, dispatch);
    if (!dispatch_is_untimed(dispatch))
        builder->end_ns = max_u64(builder->end_ns, dispatch->start_ns + dispatch->duration_ns);
}

int builder_finish(struct builder *builder)
{
    if (builder->cursor) {
        builder->cursor = record_put(builder->cursor, RECORD_THREAD_END, 0);
        close_block(builder);
    }
    struct meta_exit exit = {.monotonic_ns = builder->end_ns, .block_count = builder->sequence};
    builder_describe(builder, &(struct meta_entry){.kind = BLOCK_EXIT, .exit = exit});
    appender_close(&builder->segment);
    appender_close(&builder->meta.file);
    int error = builder->error;
    free(builder);
    return error;
}
