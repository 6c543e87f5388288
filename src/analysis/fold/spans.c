/* What a thread and each of its spans add to the sums when they end. */
#include <stdlib.h>

#include "analysis/fold/fold_state.h"

static struct sums_root *root_of_thread(const struct fold *fold)
{
    return &fold->sums->roots.items[fold->sums->tree.nodes.items[cursor_span(&fold->cursor, 0)->node].root];
}

void spans_name_thread(struct fold *fold)
{
    struct sums_root *root = root_of_thread(fold);
    if (root->thread_name && strcmp(root->thread_name, fold->cursor.thread_name) == 0)
        return;
    free(root->thread_name);
    root->thread_name = heap_copy(fold->cursor.thread_name, SIZE_MAX);
}

void spans_begin_thread(struct cursor *cursor, struct open_span *thread)
{
    struct fold *fold = fold_of(cursor);
    thread->node = fold_root(fold, cursor->thread.tid, cursor->thread.phase, 0);
    spans_name_thread(fold);
    if (thread->resumed)
        return;
    root_of_thread(fold)->lead_ns += cursor->lead_ns;
    cursor->thread.draw = ++fold->sums->draws;
    fold->sums->threads++;
}

void spans_begin(struct cursor *cursor, struct open_span *span)
{
    struct fold *fold = fold_of(cursor);
    struct open_entry entry = span->entry;
    span->node = entry.kind == OPEN_ASSIST
                     ? fold_path_node(fold, cursor_span(cursor, 0)->node, entry.id, SPAN_ASSIST)
                     : tree_child(&fold->sums->tree, cursor_span(cursor, cursor->thread.depth - 1)->node,
                                  process_unit(cursor->process, entry.id),
                                  entry.kind == OPEN_FILTERED ? SPAN_FILTERED : SPAN_FINISHED);
}

/* The nearest span of the same unit around the one that has just left the stack, if it is on this thread. */
ALWAYS_INLINE struct open_span *outer_span(const struct fold *fold, const struct open_span *span)
{
    const struct node *node = &fold->sums->tree.nodes.items[span->node];
    uint32_t distance = node->depth - node->recursion_depth;
    return node->recursion_depth && distance <= fold->cursor.thread.depth - span->assist_depth
               ? cursor_span(&fold->cursor, fold->cursor.thread.depth + 1 - distance)
               : NULL;
}

ALWAYS_INLINE bool is_tallied(const struct fold *fold, bool is_filtered, const struct span_sums *sums,
                              size_t column)
{
    return is_filtered ? column == COLUMN_TIME
                       : !fold->cursor.thread.columns[column].rotated || sums->ever_on;
}

/* Turns each `start` into the total, and adds that to the spans around. */
ALWAYS_INLINE struct span_part close_span(struct fold *fold, struct open_span *span, struct open_span *parent,
                                          enum span_kind kind)
{
    struct open_span *outer = kind == SPAN_FINISHED ? outer_span(fold, span) : NULL;
    const struct thread_column *columns = fold->cursor.thread.columns;
    size_t width = fold->cursor.thread.width;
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
    if (part->sums.items[COLUMN_TIME].measured && !span->clipped) {
        const struct cursor *cursor = &fold->cursor;
        uint32_t phase =
            cursor->splits_at_phases ? fold->sums->roots.items[node->root].phase : cursor->thread.phase;
        fold_add_duration(fold->sums, (struct slow_span){number, phase, span->start_ns,
                                                         part->sums.items[COLUMN_TIME].start});
    }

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
        tally_add(&tallies[column], !span->clipped, total, total - sums->children,
                  once - (kind == SPAN_FINISHED ? sums->same_unit : 0));
        tallies[column].guessed |= sums->guessed;
        tallies[column].split |= sums->ever_off;
    }
}

/* Those of the span that has just left the stack. */
static struct span_parts *parts_of_span(struct fold *fold)
{
    return VECTOR_AT(&fold->cursor.thread.parts, fold->cursor.thread.depth);
}

static void hold_part(struct fold *fold, const struct span_part *part)
{
    struct span_parts *held = parts_of_span(fold);
    bool is_first = !map_get(&held->index, part->node);
    struct span_part *sum = VECTOR_AT(&held->parts, map_number(&held->index, part->node));
    sum->node = part->node;
    sum->sums.count = part->sums.count;
    VECTOR_RESERVE(&sum->sums, sum->sums.count);
    for (size_t column = 0; column < sum->sums.count; column++) {
        struct span_sums *to = &sum->sums.items[column];
        const struct span_sums *from = &part->sums.items[column];
        *to =
            (struct span_sums){to->start + from->start,         to->children + from->children,
                               to->same_unit + from->same_unit, (is_first || to->measured) && from->measured,
                               to->ever_on || from->ever_on,    to->ever_off || from->ever_off,
                               to->guessed || from->guessed};
    }
}

static void tally_parts(struct fold *fold, const struct open_span *span, enum span_kind kind)
{
    struct span_parts *held = parts_of_span(fold);
    VECTOR_EACH(part, &held->parts)
        tally_call(fold, span, part, kind);
    span_parts_free(held);
}

void spans_end(struct cursor *cursor, struct open_span *span, enum span_end how)
{
    struct fold *fold = fold_of(cursor);
    struct open_span *parent = cursor_top(cursor);
    bool is_empty = cursor_part_is_empty(cursor, span);
    bool goes_on = how == SPAN_END_OF_PHASE;
    if (UNLIKELY(span->entry.kind == OPEN_ASSIST)) {
        if (!is_empty)
            assist_end(fold, span);
        return;
    }
    if (LIKELY(!is_empty))
        parent->last_child = span->node;
    fold->sums->clipped_spans += span->clipped && !goes_on;
    enum span_kind kind = how == SPAN_END_MISSING ? SPAN_OPEN : span->partial ? SPAN_PARTIAL : SPAN_FINISHED;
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

void spans_end_thread(struct cursor *cursor, struct open_span *thread)
{
    struct fold *fold = fold_of(cursor);
    struct tally *tallies = tree_tallies(&fold->sums->tree, thread->node);
    for (uint32_t number = 0; number < cursor->thread.width; number++) {
        const struct thread_column *column = &cursor->thread.columns[number];
        if (!column->ever_counted)
            continue;
        tallies[number].split |= thread->sums[number].ever_off;
        tallies[number].guessed |= thread->sums[number].guessed;
        if (is_tallied(fold, false, &thread->sums[number], number))
            tally_add_span(&tallies[number], column->running + column->own + column->assisted, 0, 0);
    }
    fold->sums->own_ns += cursor->thread.columns[COLUMN_TIME].own;
}
