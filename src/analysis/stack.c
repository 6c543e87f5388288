/* A thread's open spans and assists, and what each adds to the profile when it ends. */
#include <stdlib.h>

#include "analysis/stitch.h"

#define TIME_ONLY (1ULL << COLUMN_TIME)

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

static uint64_t bit_of_phase(struct fold *fold)
{
    uint32_t root = fold_root(fold, 0, fold->thread.phase, 0);
    return 1ULL << fold->sums->tree.nodes.items[root].root % 64;
}

void stack_refit(struct fold *fold)
{
    struct open_thread *thread = &fold->thread;
    size_t old_size = open_span_size(thread->width);
    size_t count = thread->spans.items ? thread->depth + 1 : 0;
    thread->width = fold->sums->tree.column_count;
    fold->span_size = open_span_size(thread->width);
    if (count && fold->span_size != old_size) {
        thread->spans.items =
            table_widen(thread->spans.items, count, old_size, old_size, fold->span_size - old_size);
        thread->spans.capacity = count * fold->span_size;
    }
    if (count && fold->by_phase)
        fold->phase_bit = bit_of_phase(fold);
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

/* The counts go to the assisted span and its callers, and leave the spans that are open around the assist.
 * The time stays with those. */
static void end_assist(struct fold *fold, const struct open_span *assist, struct open_span *around)
{
    struct tree *tree = &fold->sums->tree;
    around->sums[COLUMN_TIME].children += assist->sums[COLUMN_TIME].children;
    span_at(fold, 0)->ever_on |= assist->ever_on;
    span_at(fold, 0)->ever_off |= assist->ever_off;
    for (uint32_t node = assist->node; tree->nodes.items[node].depth; node = tree->nodes.items[node].parent)
        tree->nodes.items[node].calls++;

    for (uint64_t columns = assist->measured & ~TIME_ONLY; columns; columns &= columns - 1) {
        int column = __builtin_ctzll(columns);
        uint64_t total = fold->thread.running[column] - assist->sums[column].start;
        uint64_t self = total - assist->sums[column].children;
        fold->thread.running[column] -= total;
        fold->thread.at_boundary[column] = fold->thread.running[column];
        fold->thread.assisted[column] += total;
        for (uint32_t node = assist->node; tree->nodes.items[node].depth;
             node = tree->nodes.items[node].parent) {
            struct tally *tally = &tree_tallies(tree, node)[column];
            if ((~fold->thread.rotated | assist->ever_on) >> column & 1)
                tally_add_span(tally, total, self, tree->nodes.items[node].recursion_depth ? 0 : total);
            tally->split |= assist->ever_off >> column & 1;
            self = 0;
        }
    }
}

ALWAYS_INLINE void end_span(struct fold *fold, const struct open_span *span, struct open_span *parent,
                            enum span_kind kind)
{
    struct tree *tree = &fold->sums->tree;
    bool filtered = span->entry.kind == OPEN_FILTERED;
    uint32_t number = parent->last_child = span->node;
    parent->ever_on |= span->ever_on;
    parent->ever_off |= span->ever_off;
    if (UNLIKELY(fold->watcher))
        return;
    if (UNLIKELY(kind != SPAN_FINISHED))
        number = tree_child(tree, parent->node, tree->nodes.items[number].unit, kind);
    struct node *node = &tree->nodes.items[number];
    bool is_call = !(span->visited & fold->phase_bit);
    node->calls += is_call;
    node->filtered_calls += is_call && filtered;
    fold->sums->spans += !span->visited;
    histogram_add(&node->durations, fold->thread.running[COLUMN_TIME] - span->sums[COLUMN_TIME].start);

    /* Recursion is counted once, within finished spans and within the others, which are shown apart. An outer
     * span of the unit that is on another thread has these counts through the assist, but not this time. */
    uint32_t distance = node->depth - node->recursion_depth;
    bool outer_is_here = node->recursion_depth && distance <= fold->thread.depth - span->assist_depth;
    struct open_span *outer =
        kind == SPAN_FINISHED && outer_is_here ? span_at(fold, fold->thread.depth + 1 - distance) : NULL;
    uint64_t repeated = !node->recursion_depth || outer ? 0 : outer_is_here ? UINT64_MAX : ~TIME_ONLY;

    uint64_t tallied = filtered ? TIME_ONLY : ~fold->thread.rotated | span->ever_on;
    struct tally *tallies = tree_tallies(tree, number);
    for (uint64_t columns = span->measured; columns; columns &= columns - 1) {
        int column = __builtin_ctzll(columns);
        const struct span_sums *sums = &span->sums[column];
        uint64_t total = fold->thread.running[column] - sums->start;
        bool counts = tallied >> column & 1;
        parent->sums[column].children += total;
        if (outer)
            outer->sums[column].same_unit += counts ? total : sums->same_unit;
        if (!counts)
            continue;
        uint64_t once = (repeated >> column & 1 ? 0 : total) - (kind == SPAN_FINISHED ? sums->same_unit : 0);
        tally_add_span(&tallies[column], total, total - sums->children, once);
        tallies[column].split |= span->ever_off >> column & 1;
        if (UNLIKELY(!is_call)) {
            tallies[column].measured = max_u64(tallies[column].measured - 1, 1);
            tallies[column].in_parts = true;
        }
    }
}

static bool is_empty_piece(const struct fold *fold, const struct open_span *span)
{
    return span->visited && fold->thread.running[COLUMN_TIME] == span->sums[COLUMN_TIME].start;
}

void stack_end(struct fold *fold, enum span_kind kind)
{
    if (UNLIKELY(fold->thread.depth < fold->inherited)) {
        stitch_note_end(fold, kind);
        fold->thread.depth--;
        return;
    }
    if (UNLIKELY(fold->thread.rotated))
        sampling_add_stretch(fold, 0);
    const struct open_span *span = span_at(fold, fold->thread.depth--);
    struct open_span *parent = span_at(fold, fold->thread.depth);
    if (UNLIKELY(fold->watcher))
        fold->watcher->span_ended(fold, span, kind);
    /* A thread learns of a phase only at its next call, which may be this very end. */
    if (UNLIKELY(is_empty_piece(fold, span)))
        return;
    if (UNLIKELY(span->entry.kind == OPEN_ASSIST))
        end_assist(fold, span, parent);
    else
        end_span(fold, span, parent, kind == SPAN_FINISHED && span->partial ? SPAN_PARTIAL : kind);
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
        uint64_t visited;
    } *entries = heap_zeroed(depth, sizeof *entries);
    while (fold->thread.depth) {
        const struct open_span *span = span_at(fold, fold->thread.depth);
        entries[fold->thread.depth - 1].entry = span->entry;
        entries[fold->thread.depth - 1].visited =
            span->visited | (is_empty_piece(fold, span) ? 0 : fold->phase_bit);
        stack_end(fold, SPAN_FINISHED);
    }
    stack_finish(fold);
    stack_start(fold);
    for (uint32_t i = 0; i < depth; i++) {
        stack_begin(fold, entries[i].entry);
        span_at(fold, fold->thread.depth)->visited = entries[i].visited;
    }
    free(entries);
}
