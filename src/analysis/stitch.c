#include "analysis/stitch.h"

#include <stdlib.h>

#include "analysis/misuse.h"

/* A part's thread, and its innermost span, as they were at that span's end. */
struct ending {
    enum span_kind kind;
    struct open_thread thread;
    struct open_span *span;
};

struct seam {
    struct fold *fold;
    const struct fold *part;
    uint16_t *columns;   /* the fold's, for each of the part's */
    uint64_t of_threads; /* those of the part's that threads count */
    uint32_t *nodes;
    uint64_t taken[THREAD_COLUMNS_MAX]; /* how much of the part's running sums the fold has had */
};

static void copy_place(struct open_thread *to, const struct open_thread *from)
{
    to->tid = from->tid;
    to->next_block = from->next_block;
    to->phase = from->phase;
    to->next_filtered = from->next_filtered;
    memcpy(to->extrapolated, from->extrapolated, sizeof to->extrapolated);
}

void stitch_inherit(struct fold *part, const struct fold *before)
{
    for (uint32_t column = 0; column < thread_width(&before->sums->tree); column++) {
        const struct sums_column *from = &before->sums->columns.items[column];
        uint32_t same = fold_name_column(part, from->code, false);
        part->sums->columns.items[same] = *from;
    }
    fold_widen(part, sites_width(&part->sums->tree.sites));
    copy_place(&part->thread, &before->thread);
    part->in_thread = before->in_thread;
    if (!part->in_thread)
        return;
    part->thread.counted = before->thread.counted;
    stack_start(part);
    while (part->thread.depth < before->thread.depth)
        stack_begin(part, span_at(before, part->thread.depth + 1)->entry);
    part->inherited = part->thread.depth + 1;
}

bool stitch_fits(const struct fold *one, const struct fold *other)
{
    const struct open_thread *a = &one->thread;
    const struct open_thread *b = &other->thread;
    if (one->in_thread != other->in_thread || a->next_filtered != b->next_filtered)
        return false;
    if (!one->in_thread)
        return true;
    bool fits = a->tid == b->tid && a->next_block == b->next_block && a->phase == b->phase &&
                a->depth == b->depth && memcmp(a->extrapolated, b->extrapolated, sizeof a->extrapolated) == 0;
    for (uint32_t depth = 1; fits && depth <= a->depth; depth++)
        fits = span_at(one, depth)->entry.id == span_at(other, depth)->entry.id &&
               span_at(one, depth)->entry.kind == span_at(other, depth)->entry.kind;
    return fits;
}

void stitch_note_end(struct fold *part, enum span_kind kind)
{
    struct ending *ending = VECTOR_PUSH(&part->endings);
    *ending = (struct ending){kind, part->thread, heap_zeroed(1, part->span_size)};
    memcpy(ending->span, span_at(part, part->thread.depth), part->span_size);
    part->inherited--;
}

void stitch_forget_ends(struct fold *part)
{
    VECTOR_EACH(ending, &part->endings)
        free(ending->span);
    free(part->endings.items);
}

static uint64_t map_mask(const struct seam *seam, uint64_t columns)
{
    uint64_t mapped = 0;
    for (; columns; columns &= columns - 1)
        mapped |= 1ULL << seam->columns[__builtin_ctzll(columns)];
    return mapped;
}

static uint64_t thread_columns(const struct seam *seam, const struct open_thread *thread)
{
    return seam->of_threads & ((1ULL << thread->width) - 1);
}

static bool add_columns(struct seam *seam)
{
    const struct sums *from = seam->part->sums;
    struct sums *to = seam->fold->sums;
    uint32_t sites_before = sites_width(&to->tree.sites);
    for (uint32_t column = 0; column < from->columns.count; column++)
        fold_name_column(seam->fold, from->columns.items[column].code, sites_have(&from->tree.sites, column));
    fold_widen(seam->fold, sites_before);
    for (uint32_t column = 0; column < thread_width(&from->tree); column++) {
        if (!sums_column_is_of_threads(&from->columns.items[column]))
            continue;
        uint32_t mapped = fold_thread_column(seam->fold, from->columns.items[column].code, false);
        if (mapped == NO_COLUMN)
            return false;
        to->columns.items[mapped].sources |= from->columns.items[column].sources;
        to->columns.items[mapped].derived |= from->columns.items[column].derived;
        seam->of_threads |= 1ULL << column;
    }
    return true;
}

static void map_columns(struct seam *seam)
{
    const struct sums *from = seam->part->sums;
    seam->columns = heap_zeroed(from->columns.count, sizeof *seam->columns);
    for (uint32_t column = 0; column < from->columns.count; column++)
        seam->columns[column] = (uint16_t)fold_find_column(seam->fold, from->columns.items[column].code);
    seam->fold->sums->shared |= map_mask(seam, from->shared);
}

static uint32_t add_root(const struct seam *seam, const struct sums_root *from)
{
    struct sums *sums = seam->fold->sums;
    uint32_t node = fold_root(seam->fold, from->tid, from->phase, from->device);
    struct sums_root *to = &sums->roots.items[sums->tree.nodes.items[node].root];
    to->lead_ns += from->lead_ns;
    if (from->thread_name) {
        free(to->thread_name);
        to->thread_name = heap_format("%s", from->thread_name);
    }
    return node;
}

static void add_nodes(const struct seam *seam)
{
    const struct tree *from = &seam->part->sums->tree;
    struct tree *to = &seam->fold->sums->tree;
    for (uint32_t number = 1; number < from->nodes.count; number++) {
        const struct node *node = &from->nodes.items[number];
        uint32_t mapped = seam->nodes[number] =
            node->parent ? tree_child(to, seam->nodes[node->parent], node->unit, node->kind)
                         : add_root(seam, &seam->part->sums->roots.items[node->root]);
        node_merge(&to->nodes.items[mapped], node);
        for (uint32_t column = 0; column < from->column_count; column++) {
            struct tally *tally = &tree_tallies(to, mapped)[seam->columns[column]];
            tally_merge(tally, &tree_tallies(from, number)[column]);
            tally->split |= tree_tallies(from, number)[column].split;
        }
    }
}

/* Brings the fold's thread up to a moment of the part's. */
static void advance(struct seam *seam, const struct open_thread *until)
{
    for (uint64_t columns = thread_columns(seam, until); columns; columns &= columns - 1) {
        int column = __builtin_ctzll(columns);
        seam->fold->thread.running[seam->columns[column]] += until->running[column] - seam->taken[column];
        seam->taken[column] = until->running[column];
    }
    seam->fold->thread.counted = map_mask(seam, until->counted);
}

static void add_to_span(const struct seam *seam, uint32_t depth, const struct open_span *from,
                        const struct open_thread *thread)
{
    struct open_thread *ours = &seam->fold->thread;
    struct open_span *to = span_at(seam->fold, depth);
    to->partial |= from->partial;
    to->measured &= depth ? map_mask(seam, from->measured) : UINT64_MAX;
    ours->ever_counted |= map_mask(seam, thread->ever_counted);
    for (uint64_t columns = thread_columns(seam, thread); columns; columns &= columns - 1) {
        int column = __builtin_ctzll(columns);
        uint32_t mapped = seam->columns[column];
        to->sums[mapped].children += from->sums[column].children;
        to->sums[mapped].same_unit += from->sums[column].same_unit;
        ours->own[mapped] += depth ? 0 : thread->own[column];
        ours->assisted[mapped] += depth ? 0 : thread->assisted[column];
    }
}

static void end_inherited(struct seam *seam, const struct ending *ending)
{
    struct fold *fold = seam->fold;
    advance(seam, &ending->thread);
    add_to_span(seam, fold->thread.depth, ending->span, &ending->thread);
    if (fold->thread.depth) {
        stack_end(fold, ending->kind);
        return;
    }
    stack_finish(fold);
    fold->in_thread = false;
    memset(seam->taken, 0, sizeof seam->taken);
}

static void take_over_thread(struct seam *seam)
{
    struct fold *fold = seam->fold;
    const struct open_thread *theirs = &seam->part->thread;
    if (!fold->in_thread) {
        fold->in_thread = true;
        fold->thread.ever_counted = 0;
        stack_start(fold);
    }
    advance(seam, theirs);
    for (uint32_t depth = 0; depth <= theirs->depth; depth++) {
        const struct open_span *span = span_at(seam->part, depth);
        bool is_new = depth > fold->thread.depth;
        if (is_new)
            stack_push(fold, seam->nodes[span->node], span->entry);
        for (uint64_t columns = is_new ? thread_columns(seam, theirs) : 0; columns; columns &= columns - 1) {
            int column = __builtin_ctzll(columns);
            span_at(fold, depth)->sums[seam->columns[column]].start -=
                theirs->running[column] - span->sums[column].start;
        }
        add_to_span(seam, depth, span, theirs);
    }
}

bool stitch(struct fold *fold, const struct fold *part)
{
    struct seam seam = {.fold = fold, .part = part};
    if (!add_columns(&seam))
        return false;
    const struct sums *from = part->sums;
    map_columns(&seam);
    seam.nodes = heap_zeroed(from->tree.nodes.count, sizeof *seam.nodes);
    add_nodes(&seam);
    sites_merge(&fold->sums->tree.sites, &from->tree.sites, seam.nodes, seam.columns);
    VECTOR_EACH(count, &from->misuses.counts)
        misuses_add(&fold->sums->misuses, count->misuse, count->unit, count->times);
    fold->sums->spans += from->spans;
    fold->sums->threads += from->threads;
    fold->sums->own_ns += from->own_ns;
    fold->sums->draws += from->draws;
    fold->sums->has_untimed |= from->has_untimed;
    fold->blocks_read += part->blocks_read;
    fold->met_phase |= part->met_phase;

    VECTOR_EACH(ending, &part->endings)
        end_inherited(&seam, ending);
    copy_place(&fold->thread, &part->thread);
    fold->thread.last_ns = part->thread.last_ns;
    if (part->in_thread)
        take_over_thread(&seam);
    free(seam.columns);
    free(seam.nodes);
    return true;
}
