#include "analysis/fold/stitch.h"

#include <stdlib.h>

#include "analysis/fold/misuse.h"

/* A part's thread, and its innermost span, as they were at that span's end. */
struct ending {
    enum span_kind kind;
    uint32_t width;
    struct thread_column *columns;
    struct open_span *span;
};

struct seam {
    struct fold *fold;
    const struct fold *part;
    uint16_t *columns; /* the fold's, for each of the part's */
    uint32_t *nodes;
    uint64_t *taken; /* how much of the part's running sums the fold has had */
};

static uint64_t extrapolated_in(const struct open_thread *thread, uint32_t slot)
{
    return slot < open_thread_slots(thread) ? thread->extrapolated[slot] : 0;
}

static void copy_place(struct open_thread *to, const struct open_thread *from)
{
    to->tid = from->tid;
    to->next_block = from->next_block;
    to->phase = from->phase;
    to->next_filtered = from->next_filtered;
    for (uint32_t slot = 0; slot < open_thread_slots(to); slot++)
        to->extrapolated[slot] = extrapolated_in(from, slot);
}

void stitch_inherit(struct fold *part, const struct fold *before)
{
    for (uint32_t column = 0; column < before->thread.width; column++) {
        uint32_t same = fold_thread_column(part, before->sums->columns.items[column].code, false);
        part->thread.columns[same].counted = before->thread.columns[column].counted;
    }
    copy_place(&part->thread, &before->thread);
    part->in_thread = before->in_thread;
    if (!part->in_thread)
        return;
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
    bool fits =
        a->tid == b->tid && a->next_block == b->next_block && a->phase == b->phase && a->depth == b->depth;
    for (uint32_t slot = 0; slot < max_u64(open_thread_slots(a), open_thread_slots(b)); slot++)
        fits &= extrapolated_in(a, slot) == extrapolated_in(b, slot);
    for (uint32_t depth = 1; fits && depth <= a->depth; depth++)
        fits = span_at(one, depth)->entry.id == span_at(other, depth)->entry.id &&
               span_at(one, depth)->entry.kind == span_at(other, depth)->entry.kind;
    return fits;
}

void stitch_note_end(struct fold *part, enum span_kind kind)
{
    struct ending *ending = VECTOR_PUSH(&part->endings);
    uint32_t width = part->thread.width;
    *ending = (struct ending){kind, width, heap_zeroed(width, sizeof *ending->columns),
                              heap_zeroed(1, part->span_size)};
    memcpy(ending->columns, part->thread.columns, width * sizeof *ending->columns);
    memcpy(ending->span, span_at(part, part->thread.depth), part->span_size);
    part->inherited--;
}

void stitch_forget_ends(struct fold *part)
{
    VECTOR_EACH(ending, &part->endings) {
        free(ending->columns);
        free(ending->span);
    }
    free(part->endings.items);
}

static void add_columns(struct seam *seam)
{
    const struct sums *from = seam->part->sums;
    struct sums *to = seam->fold->sums;
    uint32_t sites_before = sites_width(&to->tree.sites);
    for (uint32_t column = 0; column < from->columns.count; column++)
        fold_name_column(seam->fold, from->columns.items[column].code, sites_have(&from->tree.sites, column));
    fold_widen(seam->fold, sites_before);
    /* Those of threads come first, so no column moves once it is mapped. */
    for (uint32_t column = 0; column < from->columns.count; column++) {
        const struct sums_column *about = &from->columns.items[column];
        uint32_t mapped = column < seam->part->thread_width
                              ? fold_thread_column(seam->fold, about->code, false)
                              : fold_find_column(seam->fold, about->code);
        seam->columns[column] = (uint16_t)mapped;
        to->columns.items[mapped].sources |= about->sources;
        to->columns.items[mapped].derived |= about->derived;
        to->columns.items[mapped].shared |= about->shared;
    }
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
static void advance(struct seam *seam, const struct thread_column *until, uint32_t width)
{
    THREAD_EACH_COLUMN(column, seam->fold)
        column->counted = false;
    for (uint32_t column = 0; column < width; column++) {
        struct thread_column *ours = &seam->fold->thread.columns[seam->columns[column]];
        ours->running += until[column].running - seam->taken[column];
        ours->counted = until[column].counted;
        seam->taken[column] = until[column].running;
    }
}

static void add_to_span(const struct seam *seam, uint32_t depth, const struct open_span *from,
                        const struct thread_column *theirs, uint32_t width)
{
    struct open_thread *thread = &seam->fold->thread;
    struct open_span *to = span_at(seam->fold, depth);
    to->partial |= from->partial;
    for (uint32_t column = 0; depth && column < thread->width; column++)
        to->sums[column].measured &= thread->columns[column].counted;
    for (uint32_t column = 0; column < width; column++) {
        struct span_sums *sums = &to->sums[seam->columns[column]];
        struct thread_column *ours = &thread->columns[seam->columns[column]];
        sums->measured &= !depth || from->sums[column].measured;
        sums->children += from->sums[column].children;
        sums->same_unit += from->sums[column].same_unit;
        ours->ever_counted |= theirs[column].ever_counted;
        ours->own += depth ? 0 : theirs[column].own;
        ours->assisted += depth ? 0 : theirs[column].assisted;
    }
}

static void end_inherited(struct seam *seam, const struct ending *ending)
{
    struct fold *fold = seam->fold;
    advance(seam, ending->columns, ending->width);
    add_to_span(seam, fold->thread.depth, ending->span, ending->columns, ending->width);
    if (fold->thread.depth) {
        stack_end(fold, ending->kind);
        return;
    }
    stack_finish(fold);
    fold->in_thread = false;
    memset(seam->taken, 0, seam->part->thread_width * sizeof *seam->taken);
}

static void take_over_thread(struct seam *seam)
{
    struct fold *fold = seam->fold;
    const struct open_thread *theirs = &seam->part->thread;
    if (!fold->in_thread) {
        fold->in_thread = true;
        THREAD_EACH_COLUMN(column, fold)
            column->ever_counted = false;
        stack_start(fold);
    }
    advance(seam, theirs->columns, theirs->width);
    for (uint32_t depth = 0; depth <= theirs->depth; depth++) {
        const struct open_span *span = span_at(seam->part, depth);
        bool is_new = depth > fold->thread.depth;
        if (is_new)
            stack_push(fold, seam->nodes[span->node], span->entry);
        for (uint32_t column = 0; is_new && column < theirs->width; column++)
            span_at(fold, depth)->sums[seam->columns[column]].start -=
                theirs->columns[column].running - span->sums[column].start;
        add_to_span(seam, depth, span, theirs->columns, theirs->width);
    }
}

void stitch(struct fold *fold, const struct fold *part)
{
    const struct sums *from = part->sums;
    struct seam seam = {.fold = fold,
                        .part = part,
                        .columns = heap_zeroed(from->columns.count, sizeof *seam.columns),
                        .nodes = heap_zeroed(from->tree.nodes.count, sizeof *seam.nodes),
                        .taken = heap_zeroed(part->thread_width, sizeof *seam.taken)};
    add_columns(&seam);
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
    free(seam.taken);
}
