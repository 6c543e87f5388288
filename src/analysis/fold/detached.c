/* Work that occupies no thread: async spans, and dispatches on devices. */
#include <stdlib.h>

#include "analysis/fold/fold_state.h"
#include "analysis/fold/observations.h"
#include "format/record/builder.h"

/* Returns how much of the time was not paused. */
static uint64_t add_open_time(const struct process *process, struct interval_set **set, struct interval open,
                              bool was_paused)
{
    size_t edge_count = was_paused ? process->pause_edges.count : 0;
    size_t next = times_until(process->pause_edges.items, edge_count, open.start);
    uint64_t unpaused_ns = 0;
    interval_set_add(set, (struct interval){0});
    (*set)->spans++;
    for (struct interval part = {.start = open.start}; part.start < open.end; part.start = part.end, next++) {
        part.end = next < edge_count ? min_u64(process->pause_edges.items[next], open.end) : open.end;
        if (next % 2)
            continue;
        interval_set_add(set, interval_shift(part, process_wall_offset(process)));
        unpaused_ns += interval_length(part);
    }
    return unpaused_ns;
}

void detached_add_balance(struct fold *fold, struct async_balance balance)
{
    uint64_t key = (uint64_t)balance.tid << 32 | balance.path;
    struct async_balance *sum = VECTOR_AT(&fold->balances, map_number(&fold->balance_index, key));
    balance.open += sum->open;
    *sum = balance;
}

void detached_finish(struct fold *fold)
{
    VECTOR_EACH(balance, &fold->balances) {
        if (!balance->open)
            continue;
        uint32_t node =
            fold_path_node(fold, fold_root(fold, balance->tid, 0, 0), balance->path, SPAN_ASYNC_OPEN);
        fold->sums->tree.nodes.items[node].calls += balance->open;
    }
    free(fold->balances.items);
    map_free(&fold->balance_index);
}

/* Gives a node the time of one span, or of the part that the window has left of it. */
static void add_time(struct fold *fold, struct slow_span span, bool is_whole)
{
    if (is_whole)
        fold_add_duration(fold->sums, span);
    fold->sums->clipped_spans += !is_whole;
    tally_add(&tree_tallies(&fold->sums->tree, span.node)[COLUMN_TIME], is_whole, span.time_ns, 0,
              span.time_ns);
}

/* Begins and ends are counted apart, so that neither needs to meet the other. */
void detached_add_async(struct fold *fold, const struct record *record)
{
    const struct cursor *cursor = &fold->cursor;
    const struct async_span *span = &record->async;
    if (cursor->window.end && span->start_ns >= cursor->window.end)
        return;
    if (record->type == RECORD_ASYNC_BEGIN) {
        detached_add_balance(fold, (struct async_balance){cursor->thread.tid, span->path, 1});
        return;
    }
    detached_add_balance(fold, (struct async_balance){span->owner_tid, span->path, -span->begin_recorded});
    struct interval open = {span->start_ns, span->start_ns + span->elapsed_ns};
    if (!window_cut(cursor->window, &open))
        return;
    uint32_t root = fold_root(fold, span->owner_tid, cursor->thread.phase, 0);
    uint32_t number = fold_path_node(fold, root, span->path, SPAN_ASYNC);
    struct node *node = &fold->sums->tree.nodes.items[number];
    bool is_whole = open.end - open.start == span->elapsed_ns;
    uint64_t unpaused_ns = add_open_time(cursor->process, &node->intervals, open, span->paused_ns);
    uint64_t time_ns = is_whole ? excess(span->elapsed_ns, span->paused_ns) : unpaused_ns;
    node->calls++;
    add_time(fold, (struct slow_span){number, cursor->thread.phase, span->start_ns, time_ns}, is_whole);
}

/* Widening copies the tree, so a dispatch that brings one new column names all of its own at once. */
static NOINLINE void add_columns(struct fold *fold, const struct dispatch *dispatch)
{
    uint32_t sites_before = sites_width(&fold->sums->tree.sites);
    DISPATCH_EACH_COUNT(count, dispatch)
        fold_name_column(fold, CODE_OF_FIRST_EVENT + count.event,
                         process_event(fold->cursor.process, count.event).rotates);
    /* With so many, the others would come a few at a time. */
    for (uint32_t event = 0;
         fold->sums->columns.count > MASK_BITS && event < fold->cursor.process->events.count; event++)
        if (fold->cursor.process->events.items[event].is_available)
            fold_name_column(fold, CODE_OF_FIRST_EVENT + event,
                             fold->cursor.process->events.items[event].rotates);
    fold_widen(fold, sites_before);
}

/* Its callers' totals include it. Which dispatches were not counted is worked out when the sums are merged.
 */
static void add_count(struct fold *fold, uint32_t node, const struct dispatch *dispatch, uint64_t time_ns,
                      uint32_t event, uint64_t count)
{
    bool is_whole = time_ns == dispatch->duration_ns;
    bool is_guess = !is_whole && count;
    count = is_whole ? count : share_by_time(count, time_ns, dispatch->duration_ns);
    struct tree *tree = &fold->sums->tree;
    bool rotates = process_event(fold->cursor.process, event).rotates;
    uint32_t column = fold_find_column(fold, CODE_OF_FIRST_EVENT + event);
    if (!column || (rotates && !sites_have(&tree->sites, column))) {
        add_columns(fold, dispatch);
        column = fold_find_column(fold, CODE_OF_FIRST_EVENT + event);
    }
    for (uint32_t at = node; at; at = tree->nodes.items[at].parent) {
        struct tally *tally = &tree_tallies(tree, at)[column];
        tally_add(tally, is_whole, count, at == node ? count : 0,
                  tree->nodes.items[at].recursion_depth ? 0 : count);
        tally->guessed |= is_guess;
    }
    if (!rotates)
        return;
    struct observations *seen =
        &sites_find(&tree->sites, (struct site){.node = node})[sites_place(&tree->sites, column)];
    observations_add_measured(seen, 1, count, time_ns, dispatch->draw,
                              fold->cursor.process->schedule.interval);
    seen->longest_measured_ns = max_u64(seen->longest_measured_ns, time_ns);
}

static void add_busy_time(struct fold *fold, uint32_t root_node, struct interval work)
{
    struct node *nodes = fold->sums->tree.nodes.items;
    const struct sums_root *root = &fold->sums->roots.items[nodes[root_node].root];
    struct interval_set **busy =
        &nodes[map_get(&fold->device_nodes, (uint64_t)root->phase << 32 | root->device)].intervals;
    interval_set_add(busy, interval_shift(work, process_wall_offset(fold->cursor.process)));
    (*busy)->spans++;
}

void detached_add_dispatch(struct fold *fold, const struct dispatch *dispatch)
{
    struct tree *tree = &fold->sums->tree;
    bool is_timed = !dispatch_is_untimed(dispatch);
    struct interval work = {dispatch->start_ns, dispatch->start_ns + dispatch->duration_ns};
    fold->sums->has_untimed |= !is_timed;
    fold->met_phase |= dispatch->phase != 0;
    if (is_timed ? !window_cut(fold->cursor.window, &work) : fold->cursor.window.end != 0)
        return;
    uint64_t time_ns = work.end - work.start;
    uint32_t root =
        fold_root(fold, dispatch->owner_tid, dispatch->phase, (uint32_t)max_u64(dispatch->device, 1));
    uint32_t node = fold_path_node(fold, root, dispatch->path, SPAN_DISPATCH);
    tree->nodes.items[node].filtered_calls += dispatch->kind != DISPATCH_KERNEL;
    for (uint32_t at = node; tree->nodes.items[at].parent; at = tree->nodes.items[at].parent)
        tree->nodes.items[at].calls++;
    if (is_timed) {
        add_busy_time(fold, root, work);
        add_time(fold, (struct slow_span){node, dispatch->phase, work.start, time_ns},
                 time_ns == dispatch->duration_ns);
    }
    DISPATCH_EACH_COUNT(count, dispatch)
        add_count(fold, node, dispatch, time_ns, count.event, count.value);
}
