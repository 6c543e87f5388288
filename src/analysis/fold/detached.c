/* Work that occupies no thread: async spans, and dispatches on devices. */
#include "analysis/fold/fold_state.h"
#include "analysis/fold/observations.h"
#include "format/record/builder.h"

/* The number of the first pause or resume after a moment. */
static size_t next_edge(const struct process *process, uint64_t time_ns)
{
    size_t next = 0;
    for (size_t above = process->pause_edges.count; next < above;) {
        size_t middle = (next + above) / 2;
        if (process->pause_edges.items[middle] <= time_ns)
            next = middle + 1;
        else
            above = middle;
    }
    return next;
}

static void add_open_time(const struct process *process, struct interval_set **set,
                          const struct async_span *span)
{
    size_t edge_count = span->paused_ns ? process->pause_edges.count : 0;
    size_t next = edge_count ? next_edge(process, span->start_ns) : 0;
    uint64_t last_ns = span->start_ns + span->elapsed_ns;
    interval_set_add(set, (struct interval){0});
    (*set)->spans++;
    for (struct interval part = {.start = span->start_ns}; part.start < last_ns;
         part.start = part.end, next++) {
        part.end = next < edge_count ? min_u64(process->pause_edges.items[next], last_ns) : last_ns;
        if (next % 2 == 0)
            interval_set_add(set, interval_shift(part, process_wall_offset(process)));
    }
}

/* Begins and ends are counted apart, so that neither needs to meet the other. */
void detached_add_async(struct fold *fold, const struct record *record)
{
    struct tree *tree = &fold->sums->tree;
    const struct async_span *span = &record->async;
    bool begins = record->type == RECORD_ASYNC_BEGIN;
    uint32_t root = fold_root(fold, begins ? fold->thread.tid : span->owner_tid, fold->thread.phase, 0);
    uint32_t node = fold_path_node(fold, root, span->path, SPAN_ASYNC);
    uint32_t open =
        tree_child(tree, tree->nodes.items[node].parent, tree->nodes.items[node].unit, SPAN_ASYNC_OPEN);
    tree->nodes.items[open].calls += begins ? 1 : -(int64_t)span->begin_recorded;
    if (begins)
        return;
    uint64_t duration_ns = excess(span->elapsed_ns, span->paused_ns);
    tree->nodes.items[node].calls++;
    histogram_add(&tree->nodes.items[node].durations, duration_ns);
    tally_add_span(&tree_tallies(tree, node)[COLUMN_TIME], duration_ns, 0, duration_ns);
    if (!fold->watcher)
        add_open_time(fold->process, &tree->nodes.items[node].intervals, span);
}

/* Widening copies the tree, so a dispatch that brings one new column names all of its own at once. */
static NOINLINE void add_columns(struct fold *fold, const struct dispatch *dispatch)
{
    uint32_t sites_before = sites_width(&fold->sums->tree.sites);
    DISPATCH_EACH_COUNT(count, dispatch)
        fold_name_column(fold, CODE_OF_FIRST_EVENT + count.event,
                         process_event(fold->process, count.event).rotates);
    /* With so many, the others would come a few at a time. */
    for (uint32_t event = 0; fold->sums->columns.count > MASK_BITS && event < fold->process->events.count;
         event++)
        if (fold->process->events.items[event].is_available)
            fold_name_column(fold, CODE_OF_FIRST_EVENT + event, fold->process->events.items[event].rotates);
    fold_widen(fold, sites_before);
}

/* Its callers' totals include it. Which dispatches were not counted is worked out when the sums are merged.
 */
static void add_count(struct fold *fold, uint32_t node, const struct dispatch *dispatch, uint32_t event,
                      uint64_t count)
{
    struct tree *tree = &fold->sums->tree;
    bool rotates = process_event(fold->process, event).rotates;
    uint32_t column = fold_find_column(fold, CODE_OF_FIRST_EVENT + event);
    if (!column || (rotates && !sites_have(&tree->sites, column))) {
        add_columns(fold, dispatch);
        column = fold_find_column(fold, CODE_OF_FIRST_EVENT + event);
    }
    for (uint32_t at = node; at; at = tree->nodes.items[at].parent)
        tally_add_span(&tree_tallies(tree, at)[column], count, at == node ? count : 0,
                       tree->nodes.items[at].recursion_depth ? 0 : count);
    if (!rotates)
        return;
    struct observations *sample =
        &sites_find(&tree->sites, (struct site){.node = node})[sites_place(&tree->sites, column)];
    observations_add_measured(sample, 1, count, dispatch->duration_ns, dispatch->draw,
                              fold->process->schedule.interval);
    sample->longest_measured_ns = max_u64(sample->longest_measured_ns, dispatch->duration_ns);
}

static void add_busy_time(struct fold *fold, uint32_t root_node, const struct dispatch *dispatch)
{
    struct node *nodes = fold->sums->tree.nodes.items;
    const struct sums_root *root = &fold->sums->roots.items[nodes[root_node].root];
    struct interval_set **busy =
        &nodes[map_get(&fold->device_nodes, (uint64_t)root->phase << 32 | root->device)].intervals;
    struct interval work = {dispatch->start_ns, dispatch->start_ns + dispatch->duration_ns};
    interval_set_add(busy, interval_shift(work, process_wall_offset(fold->process)));
    (*busy)->spans++;
}

void detached_add_dispatch(struct fold *fold, const struct dispatch *dispatch)
{
    struct tree *tree = &fold->sums->tree;
    uint32_t device = (uint32_t)max_u64(dispatch->device, 1);
    uint32_t root = fold_root(fold, dispatch->owner_tid, dispatch->phase, device);
    if (!fold->watcher && !dispatch_is_untimed(dispatch))
        add_busy_time(fold, root, dispatch);
    uint32_t node = fold_path_node(fold, root, dispatch->path, SPAN_DISPATCH);
    fold->sums->has_untimed |= dispatch_is_untimed(dispatch);
    fold->met_phase |= dispatch->phase != 0;
    tree->nodes.items[node].filtered_calls += dispatch->kind != DISPATCH_KERNEL;
    for (uint32_t at = node; tree->nodes.items[at].parent; at = tree->nodes.items[at].parent)
        tree->nodes.items[at].calls++;
    if (!dispatch_is_untimed(dispatch)) {
        histogram_add(&tree->nodes.items[node].durations, dispatch->duration_ns);
        tally_add_span(&tree_tallies(tree, node)[COLUMN_TIME], dispatch->duration_ns, 0,
                       dispatch->duration_ns);
    }
    DISPATCH_EACH_COUNT(count, dispatch)
        add_count(fold, node, dispatch, count.event, count.value);
}
