/* Keeps the ledger small, however many threads start: those that have ended are merged under roots with the
 * thread id 0, by the same rule as in the sums. */
#include <stdlib.h>

#include "analysis/energy/ledger.h"
#include "analysis/fold/ended_threads.h"
#include "analysis/fold/tree.h"

/* The threads of one process. */
struct threads {
    size_list sizes;
    struct map places;       /* by id: numbers them as in `sizes` */
    VECTOR(uint64_t) starts; /* likewise */
    struct map merged;
};

struct choice {
    VECTOR(struct threads) processes;
    struct map places; /* by tag: numbers them as in `processes` */
};

bool ledger_has_merged_threads(const struct ledger *ledger)
{
    VECTOR_EACH(root, &ledger->roots)
        if (!root->tid && !root->device)
            return true;
    return false;
}

static struct threads *threads_of(struct choice *choice, uint32_t tag)
{
    return VECTOR_AT(&choice->processes, map_number(&choice->places, tag));
}

/* A thread that has not ended keeps the id 0 here, so that it is not chosen. */
static void measure_threads(struct choice *choice, const struct ledger *ledger)
{
    AUTO_FREE size_t *nodes = heap_zeroed(ledger->roots.count, sizeof *nodes);
    for (uint32_t number = 1; number < ledger->tree.nodes.count; number++)
        nodes[ledger->tree.nodes.items[number].root]++;
    VECTOR_EACH(root, &ledger->roots) {
        struct threads *threads = threads_of(choice, root->process);
        uint32_t place = map_number(&threads->places, root->tid);
        if (place == threads->starts.count)
            *VECTOR_PUSH(&threads->starts) = root->begun_ns;
        struct thread_size *size = VECTOR_AT(&threads->sizes, place);
        size->nodes += nodes[root - ledger->roots.items];
        if (root->ended_ns)
            *size = (struct thread_size){root->tid, excess(root->ended_ns, threads->starts.items[place]),
                                         size->nodes};
    }
}

/* Returns how many nodes the chosen threads have. */
static size_t choose_threads(struct choice *choice, const process_list *processes)
{
    size_t nodes = 0;
    VECTOR_EACH(process, processes) {
        struct threads *threads = threads_of(choice, process_tag(process));
        struct map main_thread = {0};
        map_add(&main_thread, process->identity.pid);
        nodes +=
            ended_threads_choose(&threads->sizes, &main_thread,
                                 process->files ? process->files->lanes.count : SIZE_MAX, &threads->merged);
        map_free(&main_thread);
    }
    return nodes;
}

/* Returns, for free(), the new number of each node. */
static uint32_t *rebuild_tree(struct ledger *ledger, struct choice *choice)
{
    struct tree old = ledger->tree;
    AUTO_FREE struct ledger_root *old_roots = ledger->roots.items;
    ledger->tree = (struct tree){.column_count = old.column_count};
    memset(&ledger->roots, 0, sizeof ledger->roots);
    uint32_t *nodes = heap_zeroed(old.nodes.count, sizeof *nodes);
    struct map roots = {0};
    for (uint32_t number = 1; number < old.nodes.count; number++) {
        const struct node *node = &old.nodes.items[number];
        if (node->parent) {
            nodes[number] = tree_child(&ledger->tree, nodes[node->parent], node->unit, node->kind);
        } else {
            struct ledger_root root = old_roots[node->root];
            root.tid = map_get(&threads_of(choice, root.process)->merged, root.tid) ? 0 : root.tid;
            nodes[number] = ledger_root_node(ledger, &roots, root);
        }
        for (uint32_t domain = 0; domain < old.column_count; domain++)
            tally_merge(&tree_tallies(&ledger->tree, nodes[number])[domain],
                        &tree_tallies(&old, number)[domain]);
    }
    map_free(&roots);
    tree_free(&old);
    return nodes;
}

static void renumber_occupancies(struct ledger *ledger, const uint32_t *nodes)
{
    struct map places = {0};
    struct occupancy *kept = ledger->occupancies.items;
    VECTOR_EACH(occupancy, &ledger->occupancies) {
        struct occupancy moved = {occupancy->cell, nodes[occupancy->node], occupancy->ns};
        size_t count = places.count;
        uint32_t place = map_number(&places, (uint64_t)moved.cell << 32 | moved.node);
        moved.ns += place < count ? kept[place].ns : 0;
        kept[place] = moved;
    }
    ledger->occupancies.count = places.count;
    map_free(&places);
}

bool ledger_merge_ended_threads(struct ledger *ledger, const process_list *processes)
{
    if (ledger->keeps_threads_apart ||
        !ended_threads_are_due(ledger->tree.nodes.count, ledger->nodes_after_merge))
        return false;
    struct choice choice = {0};
    measure_threads(&choice, ledger);
    bool merges = choose_threads(&choice, processes) >= ledger->tree.nodes.count / 4;
    if (merges) {
        AUTO_FREE uint32_t *nodes = rebuild_tree(ledger, &choice);
        renumber_occupancies(ledger, nodes);
    }
    ledger->nodes_after_merge = ledger->tree.nodes.count;
    VECTOR_EACH(threads, &choice.processes) {
        free(threads->sizes.items);
        free(threads->starts.items);
        map_free(&threads->places);
        map_free(&threads->merged);
    }
    free(choice.processes.items);
    map_free(&choice.places);
    return merges;
}
