/* A process's tree of sums, under the profile's roots, units and columns. */
#include <stdlib.h>

#include "analysis/fold/outside.h"
#include "analysis/load/merge.h"
#include "base/warnings/codes.h"

#define NODES_CLEARED_AT_ONCE 16384

struct sums_merge {
    struct process_merge *of;
    struct profile *profile;
    struct sums *sums;
    uint32_t thread_width;
    uint16_t *columns;    /* the profile's, or NO_METRIC */
    uint32_t *nodes;      /* the profile's, or 0 */
    struct map devices;   /* numbers their rows in `counted` */
    VECTOR(bool) counted; /* whether the device counted a column, under any root */
};

static void map_columns(struct sums_merge *merge)
{
    struct profile *profile = merge->profile;
    for (uint32_t column = 0; column < merge->sums->columns.count; column++) {
        const struct sums_column *from = &merge->sums->columns.items[column];
        uint32_t to = from->code == CODE_OF_TIME      ? COLUMN_TIME
                      : from->code == CODE_OF_ENABLED ? profile_enabled_column(profile)
                      : from->code == CODE_OF_MISSED
                          ? profile_missed_column(profile)
                          : merge_column(merge->of, from->code - CODE_OF_FIRST_EVENT);
        merge->columns[column] = (uint16_t)to;
        if (to >= profile->metrics.count)
            continue;
        profile->metrics.items[to].sources |= from->sources;
        profile->metrics.items[to].derived |= from->derived;
    }
}

static bool *counted_by(struct sums_merge *merge, uint32_t device)
{
    size_t width = merge->sums->tree.column_count;
    size_t row = map_number(&merge->devices, device);
    return &VECTOR_RESERVE(&merge->counted, (row + 1) * width)[row * width];
}

/* Nothing is to be guessed for a device that lacks a counter. */
static void find_counted(struct sums_merge *merge)
{
    const struct tree *tree = &merge->sums->tree;
    VECTOR_EACH(root, &merge->sums->roots) {
        bool *counted = root->device ? counted_by(merge, root->device) : NULL;
        for (uint32_t column = COLUMN_TIME + 1; counted && column < tree->column_count; column++)
            counted[column] |= tree_tallies(tree, root->node)[column].measured != 0;
    }
    for (uint32_t column = COLUMN_TIME + 1; column < tree->column_count; column++) {
        size_t counting = 0;
        for (size_t row = 0; row < merge->devices.count; row++)
            counting += merge->counted.items[row * tree->column_count + column];
        if (counting && counting < merge->devices.count && !sites_have(&tree->sites, column) &&
            merge->columns[column] < merge->profile->metrics.count)
            merge->profile->metrics.items[merge->columns[column]].on_some_devices = true;
    }
}

static uint32_t map_root(struct sums_merge *merge, const struct sums_root *root)
{
    const struct process *process = merge->of->process;
    const struct meta_device *about = NULL;
    AUTO_FREE char *device = root->device ? process_device(process, root->device, &about) : NULL;
    struct origin origin = merge_origin(merge->of->on, process, root->tid);
    origin.phase = merge_phase(merge->of, root->phase);
    origin.device = device;
    origin.device_name = about ? about->name : NULL;
    uint32_t node = profile_root(merge->profile, &origin);
    if (node) {
        struct root *group = profile_root_of(merge->profile, node);
        group->has_many_threads |= !device && group->tid && group->tid != root->tid;
        group->tid = device ? group->tid : root->tid;
        group->lives = interval_hull(group->lives, merge->of->life);
    }
    return node;
}

/* Without totals of its own, a process has those that its main thread saw. */
static bool keeps_shared_counts(const struct sums_merge *merge, const struct node *root)
{
    bool is_main = merge->sums->roots.items[root->root].tid == merge->of->process->identity.pid;
    return profile_is_by(merge->profile, BY_THREAD) ||
           (is_main && (profile_is_by(merge->profile, BY_PROCESS) || merge->profile->has_window));
}

/* Only the command's totals have the counts of that time, and a pause rules them out. */
static uint64_t lead_of(const struct sums_merge *merge, const struct sums_root *root)
{
    return merge->profile->passes.items[merge->of->pass].paused ? 0 : root->lead_ns;
}

static void add_tallies(const struct sums_merge *merge, uint32_t number)
{
    const struct sums *sums = merge->sums;
    struct profile *profile = merge->profile;
    const struct node *node = &sums->tree.nodes.items[number];
    struct tally *tallies = profile_tallies(profile, merge->nodes[number]);
    for (uint32_t column = 0; column < sums->tree.column_count; column++) {
        struct tally from = tree_tallies(&sums->tree, number)[column];
        if (merge->columns[column] == NO_METRIC)
            continue;
        /* Under process scope every thread has seen the same work, and the process's own totals tell how
         * much. */
        if (!node->depth && sums->columns.items[column].shared && !keeps_shared_counts(merge, node))
            from.total = 0;
        if (!node->depth && column == COLUMN_TIME)
            from.total += lead_of(merge, &sums->roots.items[node->root]);
        if (node->kind == SPAN_DISPATCH && column == COLUMN_TIME && profile_is_by(profile, BY_DEVICE))
            tally_add_span(profile_tallies(profile, merge->nodes[node->parent]), from.self = from.total, 0,
                           0);
        tally_merge(&tallies[merge->columns[column]], &from);
        tallies[merge->columns[column]].split |= from.split;
    }
}

static struct observations *observations_at(const struct sums_merge *merge, struct site site, uint32_t column)
{
    struct sites *sites = &merge->profile->tree.sites;
    if (!sites_have(sites, column))
        return NULL;
    return &sites_find(sites, site)[sites_place(sites, column)];
}

/* A rotated event is estimated from its observations. Any other is guessed once all is merged. */
static void add_uncounted(const struct sums_merge *merge, uint32_t number, uint32_t column)
{
    const struct tree *tree = &merge->sums->tree;
    const struct node *node = &tree->nodes.items[number];
    const struct tally *tally = &tree_tallies(tree, number)[column];
    uint64_t uncounted = excess((uint64_t)(node->calls - node->filtered_calls), tally->measured);
    uint32_t to = merge->columns[column];
    if (!uncounted || to == NO_METRIC)
        return;
    struct observations *seen = observations_at(merge, (struct site){.node = merge->nodes[number]}, to);
    profile_tallies(merge->profile, merge->nodes[number])[to].is_incomplete = !seen;
    if (!seen)
        return;
    seen->stretches += uncounted;
    seen->time_ns += (uint64_t)((double)tree_tallies(tree, number)[COLUMN_TIME].total * (double)uncounted /
                                (double)node->calls);
    const struct node *nodes = merge->profile->tree.nodes.items;
    for (uint32_t above = nodes[merge->nodes[number]].parent; above; above = nodes[above].parent)
        profile_tallies(merge->profile, above)[to].split = true;
}

static void add_node(struct sums_merge *merge, uint32_t number)
{
    struct profile *profile = merge->profile;
    struct node *from = &merge->sums->tree.nodes.items[number];
    merge->sums->open_spans += from->kind == SPAN_OPEN || from->kind == SPAN_ASYNC_OPEN ? from->calls : 0;
    uint32_t parent = merge->nodes[from->parent];
    /* By phase, an async span's begin and end would be counted under different roots. */
    if (from->depth && (!parent || (profile_is_by(profile, BY_PHASE) && from->kind == SPAN_ASYNC_OPEN)))
        return;
    /* A device has its dispatches alone, wherever they were launched from. */
    if (from->depth && profile_is_by(profile, BY_DEVICE) && from->kind != SPAN_DISPATCH) {
        merge->nodes[number] = parent;
        return;
    }
    uint32_t node = merge->nodes[number] =
        from->depth ? profile_child(profile, parent, merge_unit(merge->of, from->unit), from->kind)
                    : map_root(merge, &merge->sums->roots.items[from->root]);
    if (!node)
        return;
    if (from->depth || profile_is_by(profile, BY_DEVICE))
        node_move(&profile->tree.nodes.items[node], from);
    profile_root_of(profile, node)->dispatches += from->kind == SPAN_DISPATCH ? (uint64_t)from->calls : 0;
    add_tallies(merge, number);
    uint32_t device = merge->sums->roots.items[from->root].device;
    const bool *counted = from->kind == SPAN_DISPATCH && device ? counted_by(merge, device) : NULL;
    for (uint32_t column = 0; counted && column < merge->sums->tree.column_count; column++)
        if (counted[column])
            add_uncounted(merge, number, column);
}

/* A thread that only assists is a pool's worker, which may wait by spinning. Any other waits while it is off
 * the CPU, and is taken to wait throughout if that is not known. */
static void add_idle(const struct sums_merge *merge, const struct sums_root *thread,
                     const struct outside *outside)
{
    struct profile *profile = merge->profile;
    struct root *root = profile_root_of(profile, merge->nodes[thread->node]);
    bool is_worker = outside->assists && !outside->has_spans;
    if (is_worker && !outside->times_assists)
        warnings_add(&profile->warnings, WARN_ASSIST_TIME_NOT_KEPT);
    uint64_t busy_ns = 0;
    for (uint32_t from = COLUMN_TIME + 1; from < merge->thread_width; from++) {
        uint32_t column = merge->columns[from];
        if (!outside_has_column(merge->sums, thread, from) || column >= profile->metrics.count ||
            !metric_is_cpu_time(&profile->metrics.items[column]))
            continue;
        uint64_t cpu_ns = outside->counts[from];
        profile_add_idle(root, column, is_worker && cpu_ns <= INT64_MAX ? cpu_ns : 0);
        busy_ns = is_worker ? 0 : cpu_ns;
    }
    uint64_t time_ns = outside->counts[COLUMN_TIME] + lead_of(merge, thread);
    if (time_ns <= INT64_MAX)
        profile_add_idle(root, COLUMN_TIME, excess(time_ns, busy_ns));
}

static void add_slowest(const struct sums_merge *merge)
{
    const struct host_merge *on = merge->of->on;
    VECTOR_EACH(span, &merge->sums->slowest.spans)
        if (merge->nodes[span->node])
            *VECTOR_PUSH(&merge->profile->slowest) = (struct profile_span){
                merge->nodes[span->node],
                excess(span->start_ns + on->host->wall_offset_ns, merge->profile->command_start_ns),
                span->time_ns};
}

void merge_sums(struct process_merge *merge)
{
    struct sums *sums = merge->process->sums;
    sums_inflate(sums);
    struct profile *profile = merge->on->profile;
    struct sums_merge state = {
        .of = merge,
        .profile = profile,
        .sums = sums,
        .thread_width = (uint32_t)max_u64(sums_thread_width(sums), 1),
        .nodes = heap_zeroed(sums->tree.nodes.count, sizeof *state.nodes),
        .columns = heap_zeroed(sums->columns.count, sizeof *state.columns),
    };
    AUTO_FREE struct outside *outside = outside_by_root(merge->process, sums, state.thread_width);
    map_columns(&state);
    find_counted(&state);
    for (uint32_t number = 1; number < sums->tree.nodes.count; number++) {
        add_node(&state, number);
        if ((number + 1) % NODES_CLEARED_AT_ONCE == 0)
            tree_clear_nodes(&sums->tree, number + 1 - NODES_CLEARED_AT_ONCE, number + 1);
    }
    VECTOR_EACH(root, &sums->roots)
        if (!profile->facts.has_phase_totals && state.nodes[root->node] && !root->device &&
            root->tid != merge->process->identity.pid)
            add_idle(&state, root, &outside[root - sums->roots.items]);
    /* Like the times of a report, they are those of the first pass. */
    if (profile->lists_spans && !merge->process->schedule.pass)
        add_slowest(&state);
    sites_merge(&profile->tree.sites, &sums->tree.sites, state.nodes, state.columns);
    VECTOR_EACH(count, &sums->misuses.counts)
        misuses_add(merge->on->misuses, count->misuse,
                    misuse_has_unit(count->misuse) ? merge_unit(merge, count->unit) : 0, count->times);
    profile->passes.items[merge->pass].threads += sums->threads;
    profile->facts.threads += sums->threads;
    profile->has_untimed |= sums->has_untimed;
    profile->facts.spans += sums->spans;
    profile->facts.own_ns += sums->own_ns;
    tree_free(&sums->tree);
    free(sums->slowest.spans.items);
    sums->slowest = (struct slowest){0};
    free(state.nodes);
    free(state.columns);
    map_free(&state.devices);
    free(state.counted.items);
}
