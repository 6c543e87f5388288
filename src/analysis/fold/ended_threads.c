/* Keeps the sums of a process small, however many threads it starts. Each thread has a tree of its own, so
 * those that have ended are merged under roots with the thread id 0, except for the ones that lived longest.
 */
#include "analysis/fold/ended_threads.h"

#include <stdlib.h>

#include "analysis/fold/fold_state.h"

/* Ended threads stay apart while they have at most so many nodes together. */
#define NODES_APART 16384
/* However large they are, so do as many as were alive at once, up to this number. */
#define THREADS_APART 512

/* The longest first. */
static int compare_lives(const void *left, const void *right)
{
    const struct thread_size *a = left;
    const struct thread_size *b = right;
    return a->time_ns != b->time_ns ? (a->time_ns < b->time_ns) - (a->time_ns > b->time_ns)
                                    : (a->tid > b->tid) - (a->tid < b->tid);
}

bool ended_threads_are_due(size_t nodes, size_t nodes_after_merge)
{
    return nodes >= 2 * max_u64(nodes_after_merge, NODES_APART);
}

size_t ended_threads_choose(size_list *threads, const struct map *alive, size_t lanes, struct map *merged)
{
    size_t least_apart = min_u64(lanes, THREADS_APART);
    size_t ended = 0;
    size_t ended_nodes = 0;
    size_t merged_nodes = 0;
    if (threads->items)
        qsort(threads->items, threads->count, sizeof *threads->items, compare_lives);
    VECTOR_EACH(thread, threads) {
        if (!thread->tid || map_get(alive, thread->tid))
            continue;
        ended_nodes += thread->nodes;
        if (++ended <= least_apart || ended_nodes <= NODES_APART)
            continue;
        map_add(merged, thread->tid);
        merged_nodes += thread->nodes;
    }
    return merged_nodes;
}

static size_list measure_threads(const struct sums *sums)
{
    size_list threads = {0};
    struct map places = {0};
    for (uint32_t number = 1; number < sums->tree.nodes.count; number++) {
        const struct node *node = &sums->tree.nodes.items[number];
        uint32_t tid = sums->roots.items[node->root].tid;
        struct thread_size *thread = VECTOR_AT(&threads, map_number(&places, tid));
        thread->tid = tid;
        thread->nodes++;
        thread->time_ns += node->depth ? 0 : tree_tallies(&sums->tree, number)[COLUMN_TIME].total;
    }
    map_free(&places);
    return threads;
}

/* Adds the ids of the threads to merge to `merged`. Returns how many nodes they have, not counting those of
 * the merged roots. */
static size_t choose_threads(const struct fold *fold, struct map *merged)
{
    const struct process *process = fold->cursor.process;
    struct map alive = {0};
    map_add(&alive, process->identity.pid);
    if (fold->cursor.in_thread)
        map_add(&alive, fold->cursor.thread.tid);
    VECTOR_EACH(thread, &fold->sums->open_threads)
        map_add(&alive, thread->tid);
    size_list threads = measure_threads(fold->sums);
    size_t merged_nodes = ended_threads_choose(&threads, &alive, process->files->lanes.count, merged);
    free(threads.items);
    map_free(&alive);
    return merged_nodes;
}

static void renumber_thread(struct open_thread *thread, const uint32_t *nodes)
{
    for (uint32_t depth = 0; depth <= thread->depth; depth++) {
        struct open_span *span =
            (struct open_span *)(thread->spans.items + depth * open_span_size(thread->width));
        span->node = nodes[span->node];
        span->last_child = nodes[span->last_child];
    }
    VECTOR_EACH(held, &thread->parts) {
        map_free(&held->index);
        VECTOR_EACH(part, &held->parts)
            map_number(&held->index, part->node = nodes[part->node]);
    }
}

/* Merging has closed each site's open cluster, which a thread that is alive may add to. */
static void reopen_clusters(struct sums *to, const struct sums *from, const uint32_t *nodes)
{
    const struct sites *sites = &from->tree.sites;
    for (uint32_t number = 0; number < sites->sites.count; number++) {
        struct site site = sites->sites.items[number];
        site = (struct site){nodes[site.node], nodes[site.after], nodes[site.before]};
        if (!to->roots.items[to->tree.nodes.items[site.node].root].tid)
            continue;
        VECTOR_EACH(column, &sites->columns)
            sites_find(&to->tree.sites, site)[sites_place(&to->tree.sites, *column)] =
                sites_observations(sites, number)[sites_place(sites, *column)];
    }
}

static void rebuild(struct fold *fold, const struct map *merged)
{
    struct sums *sums = fold->sums;
    struct sums old = *sums;
    sums->tree = (struct tree){.column_count = old.tree.column_count};
    sums->slowest = (struct slowest){.limit = old.slowest.limit};
    sums->has_merged_threads = true;
    memset(&sums->roots, 0, sizeof sums->roots);
    map_free(&fold->root_nodes);
    map_free(&fold->path_nodes);
    map_free(&fold->device_nodes);
    AUTO_FREE uint32_t *nodes = fold_add_tree(fold, &old, merged);
    reopen_clusters(sums, &old, nodes);
    VECTOR_EACH(thread, &sums->open_threads)
        renumber_thread(thread, nodes);
    if (fold->cursor.is_inside)
        renumber_thread(&fold->cursor.thread, nodes);
    sums_free_tree(&old);
}

void fold_merge_ended_threads(struct fold *fold)
{
    struct sums *sums = fold->sums;
    if (fold->keeps_threads_apart || !ended_threads_are_due(sums->tree.nodes.count, sums->nodes_after_merge))
        return;
    struct map merged = {0};
    if (choose_threads(fold, &merged) >= sums->tree.nodes.count / 4)
        rebuild(fold, &merged);
    map_free(&merged);
    sums->nodes_after_merge = sums->tree.nodes.count;
}
