/* A thread's open spans, and what each adds to the profile when it ends. */
#include <stdlib.h>

#include "analysis/stitch.h"

ALWAYS_INLINE void push(struct fold *fold, uint32_t node, struct open_entry entry, uint32_t assist_depth)
{
    if (UNLIKELY((fold->thread.depth + 1) * fold->span_size > fold->thread.spans.capacity))
        VECTOR_RESERVE(&fold->thread.spans, (fold->thread.depth + 1) * fold->span_size);
    struct open_span *span = span_at(fold, fold->thread.depth);
    *span = (struct open_span){
        .node = node, .entry = entry, .assist_depth = assist_depth, .measured = fold->thread.counted};
    for (uint32_t column = 0; column < fold->thread.width; column++)
        span->sums[column] = (struct span_sums){.start = fold->thread.running[column]};
}

void stack_refit(struct fold *fold)
{
    struct open_thread *thread = &fold->thread;
    size_t old_size = open_span_size(thread->width);
    size_t count = thread->spans.items ? thread->depth + 1 : 0;
    thread->width = thread_width(&fold->sums->tree);
    fold->span_size = open_span_size(thread->width);
    if (count && fold->span_size != old_size) {
        thread->spans.items =
            table_widen(thread->spans.items, count, old_size, old_size, fold->span_size - old_size);
        thread->spans.capacity = count * fold->span_size;
    }
}

void stack_start(struct fold *fold)
{
    memset(fold->thread.running, 0, sizeof fold->thread.running);
    memset(fold->thread.own, 0, sizeof fold->thread.own);
    memset(fold->thread.assisted, 0, sizeof fold->thread.assisted);
    memset(fold->thread.at_boundary, 0, sizeof fold->thread.at_boundary);
    push(fold, fold_root(fold, fold->thread.tid, fold->thread.phase, 0), (struct open_entry){0}, 0);
    stack_refit(fold);
}

void stack_push(struct fold *fold, uint32_t node, struct open_entry entry)
{
    uint32_t around = span_at(fold, fold->thread.depth++)->assist_depth;
    push(fold, node, entry, entry.kind == OPEN_ASSIST ? fold->thread.depth : around);
}

void stack_begin(struct fold *fold, struct open_entry entry)
{
    const struct open_span *parent = span_at(fold, fold->thread.depth);
    bool assists = entry.kind == OPEN_ASSIST;
    uint32_t node = assists ? fold_path_node(fold, span_at(fold, 0)->node, entry.id, SPAN_ASSIST)
                    : UNLIKELY(fold->watcher)
                        ? parent->node
                        : tree_child(&fold->sums->tree, parent->node, process_unit(fold->process, entry.id),
                                     entry.kind == OPEN_FILTERED ? SPAN_FILTERED : SPAN_FINISHED);
    if (UNLIKELY(fold->thread.rotated))
        sampling_add_stretch(fold, node);
    stack_push(fold, node, entry);
    if (UNLIKELY(fold->watcher))
        fold->watcher->span_begun(fold, span_at(fold, fold->thread.depth));
}

/* The nearest span of the same unit around the one that has just left the stack, if it is on this thread. */
ALWAYS_INLINE struct open_span *outer_span(const struct fold *fold, const struct open_span *span)
{
    const struct node *node = &fold->sums->tree.nodes.items[span->node];
    uint32_t distance = node->depth - node->recursion_depth;
    return node->recursion_depth && distance <= fold->thread.depth - span->assist_depth
               ? span_at(fold, fold->thread.depth + 1 - distance)
               : NULL;
}

ALWAYS_INLINE uint64_t tallied_columns(const struct fold *fold, const struct open_span *span,
                                       uint64_t ever_on)
{
    return span->entry.kind == OPEN_FILTERED ? TIME_ONLY : ~fold->thread.rotated | ever_on;
}

/* Turns each `start` into the total, and adds that to the spans around. */
ALWAYS_INLINE struct span_part close_span(struct fold *fold, struct open_span *span, struct open_span *parent,
                                          enum span_kind kind)
{
    struct open_span *outer = kind == SPAN_FINISHED ? outer_span(fold, span) : NULL;
    uint64_t tallied = tallied_columns(fold, span, span->ever_on);
    for (uint64_t columns = span->measured; columns; columns &= columns - 1) {
        int column = __builtin_ctzll(columns);
        struct span_sums *sums = &span->sums[column];
        sums->start = fold->thread.running[column] - sums->start;
        parent->sums[column].children += sums->start;
        if (outer)
            outer->sums[column].same_unit += tallied >> column & 1 ? sums->start : sums->same_unit;
    }
    fold->sums->spans += !span->resumed;
    return (struct span_part){
        span->node, span->measured, span->ever_on, span->ever_off, {.items = span->sums}};
}

/* Adds a span, or all of it that ran in one phase, as a call. */
ALWAYS_INLINE void tally_call(struct fold *fold, const struct open_span *span, const struct span_part *part,
                              enum span_kind kind)
{
    struct tree *tree = &fold->sums->tree;
    uint32_t number = part->node;
    if (UNLIKELY(kind != SPAN_FINISHED))
        number = tree_child(tree, tree->nodes.items[number].parent, tree->nodes.items[number].unit, kind);
    struct node *node = &tree->nodes.items[number];
    node->calls++;
    node->filtered_calls += span->entry.kind == OPEN_FILTERED;
    if (part->measured & TIME_ONLY)
        histogram_add(&node->durations, part->sums.items[COLUMN_TIME].start);

    /* Recursion is counted once, within finished spans and within the others, which are shown apart. An outer
     * span of the unit that is on another thread has these counts through the assist, but not this time. */
    uint64_t repeated = !node->recursion_depth    ? 0
                        : !outer_span(fold, span) ? ~TIME_ONLY
                        : kind == SPAN_FINISHED   ? 0
                                                  : UINT64_MAX;
    struct tally *tallies = tree_tallies(tree, number);
    for (uint64_t columns = part->measured & tallied_columns(fold, span, part->ever_on); columns;
         columns &= columns - 1) {
        int column = __builtin_ctzll(columns);
        const struct span_sums *sums = &part->sums.items[column];
        uint64_t total = sums->start;
        uint64_t once = (repeated >> column & 1 ? 0 : total) - (kind == SPAN_FINISHED ? sums->same_unit : 0);
        tally_add_span(&tallies[column], total, total - sums->children, once);
        tallies[column].split |= part->ever_off >> column & 1;
    }
}

/* Those of the span that has just left the stack. */
static struct span_parts *parts_of_span(struct fold *fold)
{
    struct open_thread *thread = &fold->thread;
    thread->parts.count = max_u64(thread->parts.count, thread->depth + 1);
    return &VECTOR_RESERVE(&thread->parts, thread->parts.count)[thread->depth];
}

static void hold_part(struct fold *fold, const struct span_part *part)
{
    struct span_parts *held = parts_of_span(fold);
    if (!map_get(&held->index, part->node)) {
        *VECTOR_PUSH(&held->parts) = (struct span_part){.node = part->node, .measured = part->measured};
        map_put(&held->index, part->node, (uint32_t)held->parts.count);
    }
    struct span_part *sum = &held->parts.items[map_get(&held->index, part->node) - 1];
    sum->measured &= part->measured;
    sum->ever_on |= part->ever_on;
    sum->ever_off |= part->ever_off;
    sum->sums.count = fold->thread.width;
    VECTOR_RESERVE(&sum->sums, sum->sums.count);
    for (uint64_t columns = sum->measured; columns; columns &= columns - 1) {
        int column = __builtin_ctzll(columns);
        sum->sums.items[column].start += part->sums.items[column].start;
        sum->sums.items[column].children += part->sums.items[column].children;
        sum->sums.items[column].same_unit += part->sums.items[column].same_unit;
    }
}

static void tally_parts(struct fold *fold, const struct open_span *span, enum span_kind kind)
{
    struct span_parts *held = parts_of_span(fold);
    VECTOR_EACH(part, &held->parts)
        tally_call(fold, span, part, kind);
    span_parts_free(held);
}

/* If the span `goes_on` in another phase, only its part in this one ends. */
ALWAYS_INLINE void pop(struct fold *fold, enum span_kind kind, bool goes_on)
{
    if (UNLIKELY(fold->thread.rotated))
        sampling_add_stretch(fold, 0);
    struct open_span *span = span_at(fold, fold->thread.depth--);
    struct open_span *parent = span_at(fold, fold->thread.depth);
    if (UNLIKELY(fold->watcher))
        fold->watcher->span_ended(fold, span, kind);
    /* A thread learns of a phase only at its next call, which may be this very end. */
    bool is_empty = span->resumed && fold->thread.running[COLUMN_TIME] == span->sums[COLUMN_TIME].start;
    if (UNLIKELY(span->entry.kind == OPEN_ASSIST)) {
        if (!is_empty)
            assist_end(fold, span, parent);
        return;
    }
    if (LIKELY(!is_empty)) {
        parent->last_child = span->node;
        parent->ever_on |= span->ever_on;
        parent->ever_off |= span->ever_off;
    }
    if (UNLIKELY(fold->watcher))
        return;
    kind = kind == SPAN_FINISHED && span->partial ? SPAN_PARTIAL : kind;
    struct span_part part = close_span(fold, span, parent, kind);
    if (LIKELY(!goes_on && !span->resumed)) {
        tally_call(fold, span, &part, kind);
        return;
    }
    if (!is_empty)
        hold_part(fold, &part);
    if (!goes_on)
        tally_parts(fold, span, kind);
}

void stack_end(struct fold *fold, enum span_kind kind)
{
    if (LIKELY(fold->thread.depth >= fold->inherited)) {
        pop(fold, kind, false);
        return;
    }
    stitch_note_end(fold, kind);
    fold->thread.depth--;
}

void stack_finish(struct fold *fold)
{
    while (fold->thread.depth)
        stack_end(fold, SPAN_OPEN);
    if (fold->inherited) {
        stitch_note_end(fold, SPAN_OPEN);
        return;
    }
    if (fold->thread.rotated)
        sampling_add_stretch(fold, 0);
    const struct open_span *thread = span_at(fold, 0);
    struct tally *tallies = tree_tallies(&fold->sums->tree, thread->node);

    for (uint64_t columns = fold->thread.ever_counted; columns; columns &= columns - 1) {
        int column = __builtin_ctzll(columns);
        uint64_t total =
            fold->thread.running[column] + fold->thread.own[column] + fold->thread.assisted[column];
        tallies[column].split |= thread->ever_off >> column & 1;
        if ((~fold->thread.rotated | thread->ever_on) >> column & 1)
            tally_add_span(&tallies[column], total, 0, 0);
    }
    fold->sums->own_ns += fold->thread.own[COLUMN_TIME];
}

void stack_enter_phase(struct fold *fold, uint32_t phase)
{
    bool splits = fold->by_phase && phase != fold->thread.phase;
    fold->thread.phase = phase;
    fold->met_phase |= phase != 0;
    if (!splits)
        return;
    uint32_t depth = fold->thread.depth;
    struct {
        struct open_entry entry;
        bool partial;
    } *spans = heap_zeroed(depth, sizeof *spans);
    while (fold->thread.depth) {
        spans[fold->thread.depth - 1].entry = span_at(fold, fold->thread.depth)->entry;
        spans[fold->thread.depth - 1].partial = span_at(fold, fold->thread.depth)->partial;
        pop(fold, SPAN_FINISHED, true);
    }
    stack_finish(fold);
    stack_start(fold);
    for (uint32_t i = 0; i < depth; i++) {
        stack_begin(fold, spans[i].entry);
        span_at(fold, fold->thread.depth)->partial = spans[i].partial;
        span_at(fold, fold->thread.depth)->resumed = true;
    }
    free(spans);
}
