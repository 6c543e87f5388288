/* A thread's open spans, and what each adds to the profile when it ends. */
#include <stdlib.h>

#include "analysis/fold/fold_state.h"

ALWAYS_INLINE void push(struct fold *fold, uint32_t node, struct open_entry entry, uint32_t assist_depth)
{
    if (UNLIKELY((fold->thread.depth + 1) * fold->span_size > fold->thread.spans.capacity))
        VECTOR_RESERVE(&fold->thread.spans, (fold->thread.depth + 1) * fold->span_size);
    struct open_span *span = span_at(fold, fold->thread.depth);
    *span = (struct open_span){.node = node, .entry = entry, .assist_depth = assist_depth};
    const struct thread_column *columns = fold->thread.columns;
    for (size_t column = 0, width = fold->thread.width; column < width; column++)
        span->sums[column] =
            (struct span_sums){.start = columns[column].running, .measured = columns[column].counted};
}

void stack_refit(struct fold *fold)
{
    struct open_thread *thread = &fold->thread;
    size_t old_size = open_span_size(thread->width);
    fold->span_size = open_span_size(fold->thread_width);
    if (fold->span_size == old_size)
        return;
    size_t old_width = thread->width;
    size_t old_slots = open_thread_slots(thread);
    thread->width = fold->thread_width;
    ARRAY_WIDEN(thread->columns, old_width, thread->width);
    if (old_slots != open_thread_slots(thread))
        ARRAY_WIDEN(thread->extrapolated, old_slots, open_thread_slots(thread));
    if (thread->spans.items) {
        size_t count = thread->depth + 1;
        thread->spans.items =
            table_widen(thread->spans.items, count, old_size, old_size, fold->span_size - old_size);
        thread->spans.capacity = count * fold->span_size;
    }
}

void stack_start(struct fold *fold)
{
    THREAD_EACH_COLUMN(column, fold)
        column->running = column->own = column->assisted = column->at_boundary = 0;
    push(fold, fold_root(fold, fold->thread.tid, fold->thread.phase, 0), (struct open_entry){0}, 0);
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
    if (UNLIKELY(fold->thread.rotates))
        observe_add_stretch(fold, node);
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

ALWAYS_INLINE bool is_tallied(const struct fold *fold, bool is_filtered, const struct span_sums *sums,
                              size_t column)
{
    return is_filtered ? column == COLUMN_TIME : !fold->thread.columns[column].rotated || sums->ever_on;
}

/* Turns each `start` into the total, and adds that to the spans around. */
ALWAYS_INLINE struct span_part close_span(struct fold *fold, struct open_span *span, struct open_span *parent,
                                          enum span_kind kind)
{
    struct open_span *outer = kind == SPAN_FINISHED ? outer_span(fold, span) : NULL;
    const struct thread_column *columns = fold->thread.columns;
    size_t width = fold->thread.width;
    for (size_t column = 0; column < width; column++) {
        struct span_sums *sums = &span->sums[column];
        if (UNLIKELY(!sums->measured))
            continue;
        sums->start = columns[column].running - sums->start;
        parent->sums[column].children += sums->start;
        if (UNLIKELY(outer))
            outer->sums[column].same_unit += is_tallied(fold, span->entry.kind == OPEN_FILTERED, sums, column)
                                                 ? sums->start
                                                 : sums->same_unit;
    }
    fold->sums->spans += !span->resumed;
    return (struct span_part){span->node, {.items = span->sums, .count = width}};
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
    if (part->sums.items[COLUMN_TIME].measured)
        histogram_add(&node->durations, part->sums.items[COLUMN_TIME].start);

    /* Recursion is counted once, within finished spans and within the others, which are shown apart. An outer
     * span of the unit that is on another thread has these counts through the assist, but not this time. */
    bool is_across_threads = node->recursion_depth && !outer_span(fold, span);
    bool is_repeated = node->recursion_depth && kind != SPAN_FINISHED;
    bool is_filtered = span->entry.kind == OPEN_FILTERED;
    struct tally *tallies = tree_tallies(tree, number);
    for (size_t column = 0; column < part->sums.count; column++) {
        const struct span_sums *sums = &part->sums.items[column];
        if (!sums->measured || !is_tallied(fold, is_filtered, sums, column))
            continue;
        uint64_t total = sums->start;
        uint64_t once = (is_across_threads ? column != COLUMN_TIME : is_repeated) ? 0 : total;
        tally_add_span(&tallies[column], total, total - sums->children,
                       once - (kind == SPAN_FINISHED ? sums->same_unit : 0));
        tallies[column].split |= sums->ever_off;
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
    bool is_first = !map_get(&held->index, part->node);
    if (is_first) {
        VECTOR_PUSH(&held->parts)->node = part->node;
        map_put(&held->index, part->node, (uint32_t)held->parts.count);
    }
    struct span_part *sum = &held->parts.items[map_get(&held->index, part->node) - 1];
    sum->sums.count = part->sums.count;
    VECTOR_RESERVE(&sum->sums, sum->sums.count);
    for (size_t column = 0; column < sum->sums.count; column++) {
        struct span_sums *to = &sum->sums.items[column];
        const struct span_sums *from = &part->sums.items[column];
        *to =
            (struct span_sums){to->start + from->start,         to->children + from->children,
                               to->same_unit + from->same_unit, (is_first || to->measured) && from->measured,
                               to->ever_on || from->ever_on,    to->ever_off || from->ever_off};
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
    if (UNLIKELY(fold->thread.rotates))
        observe_add_stretch(fold, 0);
    struct open_span *span = span_at(fold, fold->thread.depth--);
    struct open_span *parent = span_at(fold, fold->thread.depth);
    if (UNLIKELY(fold->watcher))
        fold->watcher->span_ended(fold, span, kind);
    /* A thread learns of a phase only at its next call, which may be this very end. */
    bool is_empty =
        span->resumed && fold->thread.columns[COLUMN_TIME].running == span->sums[COLUMN_TIME].start;
    if (UNLIKELY(span->entry.kind == OPEN_ASSIST)) {
        if (!is_empty)
            assist_end(fold, span, parent);
        return;
    }
    if (LIKELY(!is_empty)) {
        parent->last_child = span->node;
        if (UNLIKELY(sites_width(&fold->sums->tree.sites)))
            observe_hand_up(fold, parent, span);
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
    pop(fold, kind, false);
}

void stack_finish(struct fold *fold)
{
    while (fold->thread.depth)
        stack_end(fold, SPAN_OPEN);
    if (fold->thread.rotates)
        observe_add_stretch(fold, 0);
    const struct open_span *thread = span_at(fold, 0);
    struct tally *tallies = tree_tallies(&fold->sums->tree, thread->node);

    for (uint32_t number = 0; number < fold->thread.width; number++) {
        const struct thread_column *column = &fold->thread.columns[number];
        if (!column->ever_counted)
            continue;
        tallies[number].split |= thread->sums[number].ever_off;
        if (is_tallied(fold, false, &thread->sums[number], number))
            tally_add_span(&tallies[number], column->running + column->own + column->assisted, 0, 0);
    }
    fold->sums->own_ns += fold->thread.columns[COLUMN_TIME].own;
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
