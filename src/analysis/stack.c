/* A thread's open spans and assists, and what each adds to the profile when it ends. */
#include <stdlib.h>

#include "analysis/fold_state.h"

#define TIME_ONLY (1ULL << COLUMN_TIME)

static uint32_t path_node(struct fold *fold, uint32_t root, uint32_t path, enum span_kind kind)
{
    uint64_t key = (uint64_t)root << 33 | (uint64_t)(kind == SPAN_ASSIST) << 32 | path;
    uint32_t node = map_get(&fold->path_nodes, key);
    if (!node) {
        node = process_path_node(fold->process, root, path, kind);
        map_put(&fold->path_nodes, key, node);
    }
    return node;
}

ALWAYS_INLINE void push(struct fold *fold, uint32_t node, struct open_entry entry, uint32_t assist_depth)
{
    if (UNLIKELY((fold->depth + 1) * fold->span_size > fold->spans.capacity))
        VECTOR_RESERVE(&fold->spans, (fold->depth + 1) * fold->span_size);
    struct open_span *span = span_at(fold, fold->depth);
    *span = (struct open_span){
        .node = node, .entry = entry, .assist_depth = assist_depth, .measured = fold->counted};
    for (uint32_t column = 0; column < fold->profile->column_count; column++)
        span->sums[column] = (struct span_sums){.start = fold->running[column]};
}

void stack_start(struct fold *fold)
{
    memset(fold->running, 0, sizeof fold->running);
    memset(fold->own, 0, sizeof fold->own);
    memset(fold->assisted, 0, sizeof fold->assisted);
    memset(fold->at_boundary, 0, sizeof fold->at_boundary);
    push(fold, process_root(fold->process, fold->tid, fold->phase, NULL), (struct open_entry){0}, 0);
}

void stack_begin(struct fold *fold, struct open_entry entry)
{
    const struct open_span *parent = span_at(fold, fold->depth);
    bool assists = entry.kind == OPEN_ASSIST;
    uint32_t assist_depth = assists ? fold->depth + 1 : parent->assist_depth;
    uint32_t node = assists
                        ? path_node(fold, span_at(fold, 0)->node, entry.id, SPAN_ASSIST)
                        : profile_child(fold->profile, parent->node, process_unit(fold->process, entry.id),
                                        entry.kind == OPEN_FILTERED ? SPAN_FILTERED : SPAN_FINISHED);
    if (UNLIKELY(fold->rotated))
        sampling_add_stretch(fold, node);
    fold->depth++;
    push(fold, node, entry, assist_depth);
}

/* The counts go to the assisted span and its callers, and leave the spans that are open around the assist.
 * The time stays with those. */
static void end_assist(struct fold *fold, const struct open_span *assist, struct open_span *around)
{
    struct profile *profile = fold->profile;
    around->sums[COLUMN_TIME].children += assist->sums[COLUMN_TIME].children;
    span_at(fold, 0)->ever_on |= assist->ever_on;
    span_at(fold, 0)->ever_off |= assist->ever_off;
    for (uint32_t node = assist->node; profile->nodes.items[node].depth;
         node = profile->nodes.items[node].parent)
        profile->nodes.items[node].calls++;

    for (uint64_t columns = assist->measured & ~TIME_ONLY; columns; columns &= columns - 1) {
        int column = __builtin_ctzll(columns);
        uint64_t total = fold->running[column] - assist->sums[column].start;
        uint64_t self = total - assist->sums[column].children;
        fold->running[column] -= total;
        fold->at_boundary[column] = fold->running[column];
        fold->assisted[column] += total;
        for (uint32_t node = assist->node; profile->nodes.items[node].depth;
             node = profile->nodes.items[node].parent) {
            struct tally *tally = &profile_tallies(profile, node)[column];
            if ((~fold->rotated | assist->ever_on) >> column & 1)
                tally_add_span(tally, total, self, profile->nodes.items[node].recursion_depth ? 0 : total);
            tally->split |= assist->ever_off >> column & 1;
            self = 0;
        }
    }
}

ALWAYS_INLINE void end_span(struct fold *fold, const struct open_span *span, struct open_span *parent,
                            enum span_kind kind)
{
    struct profile *profile = fold->profile;
    bool filtered = span->entry.kind == OPEN_FILTERED;
    uint32_t number = parent->last_child = span->node;
    parent->ever_on |= span->ever_on;
    parent->ever_off |= span->ever_off;
    if (UNLIKELY(kind != SPAN_FINISHED))
        number = profile_child(profile, parent->node, profile->nodes.items[number].unit, kind);
    struct node *node = &profile->nodes.items[number];
    bool is_call = LIKELY(!span->visited) || !(span->visited >> node->root % 64 & 1);
    node->calls += is_call;
    node->filtered_calls += is_call && filtered;
    profile->facts.spans += !span->visited;

    /* Recursion is counted once, within finished spans and within the others, which are shown apart. An outer
     * span of the unit that is on another thread has these counts through the assist, but not this time. */
    uint32_t distance = node->depth - node->recursion_depth;
    bool outer_is_here = node->recursion_depth && distance <= fold->depth - span->assist_depth;
    struct open_span *outer =
        kind == SPAN_FINISHED && outer_is_here ? span_at(fold, fold->depth + 1 - distance) : NULL;
    uint64_t repeated = !node->recursion_depth || outer ? 0 : outer_is_here ? UINT64_MAX : ~TIME_ONLY;

    uint64_t tallied = filtered ? TIME_ONLY : ~fold->rotated | span->ever_on;
    struct tally *tallies = profile_tallies(profile, number);
    for (uint64_t columns = span->measured; columns; columns &= columns - 1) {
        int column = __builtin_ctzll(columns);
        const struct span_sums *sums = &span->sums[column];
        uint64_t total = fold->running[column] - sums->start;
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
    return span->visited && fold->running[COLUMN_TIME] == span->sums[COLUMN_TIME].start;
}

void stack_end(struct fold *fold, enum span_kind kind)
{
    if (UNLIKELY(fold->rotated))
        sampling_add_stretch(fold, 0);
    const struct open_span *span = span_at(fold, fold->depth--);
    struct open_span *parent = span_at(fold, fold->depth);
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
    while (fold->depth)
        stack_end(fold, SPAN_OPEN);
    if (fold->rotated)
        sampling_add_stretch(fold, 0);
    const struct open_span *thread = span_at(fold, 0);
    struct tally *tallies = profile_tallies(fold->profile, thread->node);

    for (uint64_t columns = fold->ever_counted; columns; columns &= columns - 1) {
        int column = __builtin_ctzll(columns);
        uint64_t total = fold->running[column] + fold->own[column] + fold->assisted[column];
        /* Under process scope every thread has seen the same work, and the process's own totals tell how
         * much. */
        if (fold->profile->by != BY_THREAD && fold->shared >> column & 1)
            total = 0;
        tallies[column].split |= thread->ever_off >> column & 1;
        if ((~fold->rotated | thread->ever_on) >> column & 1)
            tally_add_span(&tallies[column], total, 0, 0);
    }
    fold->profile->facts.own_ns += fold->own[COLUMN_TIME];
}

void stack_enter_phase(struct fold *fold, uint32_t phase)
{
    bool splits = fold->profile->by == BY_PHASE && phase != fold->phase;
    fold->phase = phase;
    if (!splits)
        return;
    uint32_t depth = fold->depth;
    uint64_t root_bit = 1ULL << fold->profile->nodes.items[span_at(fold, 0)->node].root % 64;
    struct {
        struct open_entry entry;
        uint64_t visited;
    } *entries = heap_zeroed(depth, sizeof *entries);
    while (fold->depth) {
        const struct open_span *span = span_at(fold, fold->depth);
        entries[fold->depth - 1].entry = span->entry;
        entries[fold->depth - 1].visited = span->visited | (is_empty_piece(fold, span) ? 0 : root_bit);
        stack_end(fold, SPAN_FINISHED);
    }
    stack_finish(fold);
    stack_start(fold);
    for (uint32_t i = 0; i < depth; i++) {
        stack_begin(fold, entries[i].entry);
        span_at(fold, fold->depth)->visited = entries[i].visited;
    }
    free(entries);
}

/* Begins and ends are counted apart, so that neither needs to meet the other. */
void stack_add_async(struct fold *fold, const struct record *record)
{
    struct profile *profile = fold->profile;
    const struct async_span *span = &record->async;
    bool begins = record->type == RECORD_ASYNC_BEGIN;
    uint32_t node =
        path_node(fold, process_root(fold->process, begins ? fold->tid : span->owner_tid, fold->phase, NULL),
                  span->path, SPAN_ASYNC);
    uint32_t open = profile_child(profile, profile->nodes.items[node].parent, profile->nodes.items[node].unit,
                                  SPAN_ASYNC_OPEN);
    /* By phase, the two would be counted under different roots. */
    if (profile->by != BY_PHASE)
        profile->nodes.items[open].calls += begins ? 1 : -(int64_t)span->begin_recorded;
    if (begins)
        return;
    uint64_t duration_ns = excess(span->elapsed_ns, span->paused_ns);
    profile->nodes.items[node].calls++;
    tally_add_span(&profile_tallies(profile, node)[COLUMN_TIME], duration_ns, 0, duration_ns);
}
