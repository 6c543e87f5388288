#include "format/archive/sums.h"

#include <stdlib.h>

#define STORED_INTERVALS 4096
/* Apart, each thread would have kept its latest. */
#define MERGED_INTERVALS 65536

static void code_span_sums(struct codec *codec, struct span_sums *sums)
{
    CODE(codec, sums->start);
    CODE(codec, sums->children);
    CODE(codec, sums->same_unit);
}

static void code_span_flags(struct codec *codec, struct span_sums *sums, uint32_t width)
{
    CODE_FLAGS(codec, sums, measured, width);
    CODE_FLAGS(codec, sums, ever_on, width);
    CODE_FLAGS(codec, sums, ever_off, width);
}

static void code_open_span(struct codec *codec, struct open_span *span, uint32_t depth, uint32_t width,
                           const struct tree *tree)
{
    CODE_BELOW(codec, span->node, tree->nodes.count);
    CODE_BELOW(codec, span->last_child, tree->nodes.count);
    codec->in.failed |= !span->node;
    CODE(codec, span->entry.id);
    CODE_BELOW(codec, span->entry.kind, OPEN_ASSIST + 1);
    CODE_BELOW(codec, span->assist_depth, depth + 1);
    CODE(codec, span->partial);
    CODE(codec, span->resumed);
    code_span_flags(codec, span->sums, width);
    for (struct span_sums *sums = span->sums; sums < span->sums + width; sums++)
        code_span_sums(codec, sums);
}

static void code_open_thread(struct codec *codec, struct open_thread *thread, const struct tree *tree)
{
    CODE(codec, thread->lane);
    CODE(codec, thread->tid);
    CODE(codec, thread->next_block);
    CODE(codec, thread->phase);
    CODE(codec, thread->last_ns);
    uint32_t width = CODE_BELOW(codec, thread->width, tree->column_count + 1);
    if (!codec->out) {
        thread->columns = heap_zeroed(width, sizeof *thread->columns);
        thread->extrapolated = heap_zeroed(open_thread_slots(thread), sizeof *thread->extrapolated);
    }
    CODE_FLAGS(codec, thread->columns, counted, width);
    CODE_FLAGS(codec, thread->columns, ever_counted, width);
    CODE_FLAGS(codec, thread->columns, rotated, width);
    for (uint32_t column = 0; column < width; column++) {
        thread->rotates |= thread->columns[column].rotated;
        codec->in.failed |= thread->columns[column].rotated && !sites_have(&tree->sites, column);
    }
    CODE_FLAGS(codec, thread->columns, off, width);
    CODE_FLAGS(codec, thread->columns, lost, width);
    CODE(codec, thread->draw);
    CODE(codec, thread->next_filtered);
    CODE_BELOW(codec, thread->cpu_column, thread->width);
    CODE_SPARSE(codec, thread->columns, running, width);
    CODE_SPARSE(codec, thread->columns, own, width);
    CODE_SPARSE(codec, thread->columns, assisted, width);
    CODE_SPARSE(codec, thread->columns, at_boundary, width);
    code_sparse(codec, thread->extrapolated, open_thread_slots(thread));
    CODE_BELOW(codec, thread->depth, DEPTH_MAX + 1);
    /* This bounds what a false depth can allocate. */
    if (!codec->out && (size_t)thread->depth * width > (size_t)(codec->in.end - codec->in.next)) {
        codec->in.failed = true;
        thread->depth = 0;
    }
    size_t size = open_span_size(width);
    VECTOR_RESERVE(&thread->spans, (thread->depth + 1) * size);
    for (uint32_t depth = 0; depth <= thread->depth; depth++)
        code_open_span(codec, (struct open_span *)(thread->spans.items + depth * size), depth, thread->width,
                       tree);
}

static void code_roots(struct codec *codec, struct sums *sums)
{
    CODE_EACH(codec, root, &sums->roots) {
        CODE(codec, root->tid);
        CODE(codec, root->phase);
        CODE(codec, root->device);
        CODE(codec, root->lead_ns);
        code_text(codec, &root->thread_name);
    }
    codec->in.failed |= sums->roots.count != sums->tree.root_count;
    for (uint32_t number = 1; number < sums->tree.nodes.count && !codec->in.failed; number++)
        if (!sums->tree.nodes.items[number].parent)
            sums->roots.items[sums->tree.nodes.items[number].root].node = number;
}

/* A kind from a later release is dropped. */
static void code_misuses(struct codec *codec, struct misuses *misuses)
{
    size_t known = 0;
    CODE_EACH(codec, count, &misuses->counts) {
        count->misuse = (enum misuse)min_u64(codec_number(codec, count->misuse), MISUSE_COUNT);
        CODE(codec, count->unit);
        CODE(codec, count->times);
        if (count->misuse != MISUSE_COUNT)
            misuses->counts.items[known++] = *count;
    }
    misuses->counts.count = known;
}

void code_sums(struct codec *codec, struct sums *sums)
{
    code_tree(codec, &sums->tree, UINT32_MAX);
    CODE_EACH(codec, column, &sums->columns) {
        CODE_BELOW(codec, column->code, COLUMN_CODES);
        CODE(codec, column->sources);
        CODE(codec, column->derived);
    }
    codec->in.failed |=
        sums->columns.count != sums->tree.column_count || (sums->tree.nodes.count && !sums->columns.count);
    code_flags(codec, sums->columns.count ? &sums->columns.items->shared : NULL,
               (uint32_t)sums->columns.count, sizeof *sums->columns.items);
    code_roots(codec, sums);
    code_misuses(codec, &sums->misuses);
    CODE(codec, sums->spans);
    CODE(codec, sums->threads);
    CODE(codec, sums->own_ns);
    CODE(codec, sums->draws);
    CODE(codec, sums->has_untimed);
    CODE_EACH(codec, thread, &sums->open_threads)
        code_open_thread(codec, thread, &sums->tree);
}

static void code_span_parts(struct codec *codec, struct span_parts *parts, const struct tree *tree)
{
    CODE_EACH(codec, part, &parts->parts) {
        CODE_BELOW(codec, part->node, tree->nodes.count);
        CODE_EACH(codec, sums, &part->sums)
            code_span_sums(codec, sums);
        codec->in.failed |= !tree->nodes.items[part->node].depth || !part->sums.count ||
                            part->sums.count > tree->column_count;
        if (codec->in.failed)
            return;
        code_span_flags(codec, part->sums.items, (uint32_t)part->sums.count);
        if (!codec->out)
            map_put(&parts->index, part->node, (uint32_t)(part - parts->parts.items) + 1);
    }
}

void code_sums_trailer(struct codec *codec, struct sums *sums)
{
    if (!codec_goes_on(codec))
        return;
    code_tree_intervals(codec, &sums->tree, sums->has_merged_threads ? MERGED_INTERVALS : STORED_INTERVALS);
    VECTOR_EACH(thread, &sums->open_threads)
        CODE_EACH(codec, parts, &thread->parts)
            code_span_parts(codec, parts, &sums->tree);
}

void code_sums_slowest(struct codec *codec, struct sums *sums)
{
    code_slowest(codec, &sums->slowest, &sums->tree);
    VECTOR_EACH(thread, &sums->open_threads)
        for (uint32_t depth = 1; depth <= thread->depth; depth++)
            CODE(codec, ((struct open_span *)(thread->spans.items + depth * open_span_size(thread->width)))
                            ->start_ns);
}

static void code_whole(struct codec *codec, struct sums *sums)
{
    code_sums(codec, sums);
    code_sums_trailer(codec, sums);
    code_sums_slowest(codec, sums);
    CODE(codec, sums->has_merged_threads);
}

void sums_copy(struct sums *to, struct sums *from)
{
    byte_string coded = {0};
    code_whole(&(struct codec){.out = &coded}, from);
    sums_free(to);
    code_whole(&(struct codec){.in = bytes_reader(&coded)}, to);
    free(coded.items);
}

void sums_deflate(struct sums *sums)
{
    if (sums->tree.nodes.count <= 2 * sums->roots.count || sums->open_threads.count)
        return;
    byte_string coded = {0};
    code_whole(&(struct codec){.out = &coded}, sums);
    bytes_add(&sums->encoded, coded.items, coded.count);
    free(coded.items);

    size_t size = sums->tree.column_count * sizeof(struct tally);
    struct tree roots = {sums->tree.column_count, .root_count = sums->tree.root_count};
    VECTOR_RESERVE(&roots.nodes, roots.nodes.count = sums->roots.count + 1);
    packed_grow(&roots.tallies, roots.nodes.count, size);
    VECTOR_EACH(root, &sums->roots) {
        uint32_t index = (uint32_t)(root - sums->roots.items);
        memcpy(tree_tallies(&roots, index + 1), tree_tallies(&sums->tree, root->node), size);
        roots.nodes.items[root->node = index + 1].root = index;
    }
    tree_free(&sums->tree);
    sums->tree = roots;
    free(sums->slowest.spans.items);
    sums->slowest = (struct slowest){.limit = sums->slowest.limit};
}

void sums_inflate(struct sums *sums)
{
    if (!sums->encoded.count)
        return;
    struct sums deflated = *sums;
    *sums = (struct sums){0};
    code_whole(&(struct codec){.in = bytes_reader(&deflated.encoded)}, sums);
    sums->slowest.limit = deflated.slowest.limit;
    slowest_trim(&sums->slowest, &sums->tree);
    sums_free(&deflated);
}

void span_parts_free(struct span_parts *parts)
{
    VECTOR_EACH(part, &parts->parts)
        free(part->sums.items);
    free(parts->parts.items);
    map_free(&parts->index);
    *parts = (struct span_parts){0};
}

void open_thread_free(struct open_thread *thread)
{
    VECTOR_EACH(parts, &thread->parts)
        span_parts_free(parts);
    free(thread->parts.items);
    free(thread->spans.items);
    free(thread->columns);
    free(thread->extrapolated);
    *thread = (struct open_thread){0};
}

uint32_t sums_thread_width(const struct sums *sums)
{
    uint32_t width = (uint32_t)sums->columns.count;
    while (width && sums->columns.items[width - 1].code >= CODE_OF_FIRST_EVENT &&
           !sums->columns.items[width - 1].sources)
        width--;
    VECTOR_EACH(thread, &sums->open_threads)
        width = (uint32_t)max_u64(width, thread->width);
    return width;
}

void sums_free_tree(struct sums *sums)
{
    tree_free(&sums->tree);
    VECTOR_EACH(root, &sums->roots)
        free(root->thread_name);
    free(sums->roots.items);
    free(sums->slowest.spans.items);
}

void sums_free(struct sums *sums)
{
    sums_free_tree(sums);
    free(sums->columns.items);
    free(sums->encoded.items);
    VECTOR_EACH(thread, &sums->open_threads)
        open_thread_free(thread);
    free(sums->open_threads.items);
    free(sums->misuses.counts.items);
    map_free(&sums->misuses.index);
    *sums = (struct sums){0};
}
