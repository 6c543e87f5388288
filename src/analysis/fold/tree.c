#include "analysis/fold/tree.h"

#include <stdlib.h>

#include "analysis/fold/observations.h"

/* So many callers are searched for a unit before an index is used. */
#define NEAR_CALLERS 32

static uint32_t add_node(struct tree *tree, struct node node)
{
    if (!tree->nodes.count)
        (void)VECTOR_PUSH(&tree->nodes);
    *VECTOR_PUSH(&tree->nodes) = node;
    packed_grow(&tree->tallies, tree->nodes.count, tree->column_count * sizeof(struct tally));
    return (uint32_t)tree->nodes.count - 1;
}

uint32_t tree_add_root(struct tree *tree)
{
    return add_node(tree, (struct node){.root = tree->root_count++});
}

static void set_depth(struct map *depths, uint32_t unit, uint32_t depth)
{
    map_remove(depths, unit);
    if (depth)
        map_put(depths, unit, depth);
}

/* It takes a step for each node between the two. */
static void move_deep_path(struct tree *tree, uint32_t to)
{
    const struct node *nodes = tree->nodes.items;
    struct map *depths = &tree->deep_path.depths;
    VECTOR(uint32_t) entered = {0};
    for (uint32_t from = tree->deep_path.node, above = to;
         from != above && (nodes[from].depth || nodes[above].depth);) {
        if (nodes[from].depth >= nodes[above].depth) {
            set_depth(depths, nodes[from].unit, nodes[from].recursion_depth);
            from = nodes[from].parent;
        } else {
            *VECTOR_PUSH(&entered) = above;
            above = nodes[above].parent;
        }
    }
    while (entered.count--)
        set_depth(depths, nodes[entered.items[entered.count]].unit,
                  nodes[entered.items[entered.count]].depth);
    free(entered.items);
    tree->deep_path.node = to;
}

/* The depth of the innermost node of that unit at or above `node`, or 0. */
static uint32_t depth_of_unit(struct tree *tree, uint32_t node, uint32_t unit)
{
    const struct node *nodes = tree->nodes.items;
    for (int steps = 0; steps < NEAR_CALLERS; steps++, node = nodes[node].parent)
        if (!nodes[node].depth || nodes[node].unit == unit)
            return nodes[node].depth;
    move_deep_path(tree, node);
    return map_get(&tree->deep_path.depths, unit);
}

static void link_child(struct tree *tree, uint32_t number)
{
    const struct node *nodes = tree->nodes.items;
    struct node *child = &tree->nodes.items[number];
    child->root = nodes[child->parent].root;
    child->depth = nodes[child->parent].depth + 1;
    child->recursion_depth = depth_of_unit(tree, child->parent, child->unit);
    map_put(&tree->children, tree_key(child->parent, child->unit, child->kind), number);
}

uint32_t tree_add_child(struct tree *tree, uint32_t parent, uint32_t unit, enum span_kind kind)
{
    uint32_t child = add_node(tree, (struct node){.parent = parent, .unit = unit, .kind = kind});
    link_child(tree, child);
    return child;
}

void tree_reindex(struct tree *tree)
{
    if (tree->children.count || tree->sites.index.count)
        return;
    for (uint32_t number = 1; number < tree->nodes.count; number++)
        if (tree->nodes.items[number].parent)
            link_child(tree, number);
    for (uint32_t i = 0; i < tree->sites.sites.count; i++)
        map_put(&tree->sites.index, site_key(tree->sites.sites.items[i]), i + 1);
}

/* A wide table is mostly zeros, whose pages take no room while nothing is written to them. */
static void copy_to_zeroed(char *to, const char *from, size_t size)
{
    static const char zeros[512];
    for (size_t done = 0, piece; done < size; done += piece) {
        piece = min_u64(size - done, sizeof zeros);
        if (memcmp(from + done, zeros, piece) != 0)
            memcpy(to + done, from + done, piece);
    }
}

static void widen_row(char *to, const char *from, size_t row_size, size_t at, size_t added)
{
    copy_to_zeroed(to, from, at);
    copy_to_zeroed(to + at + added, from + at, row_size - at);
}

void *table_widen(void *table, size_t rows, size_t row_size, size_t at, size_t added)
{
    char *wider = heap_zeroed(rows * (row_size + added), 1);
    for (size_t row = 0; row < rows && row_size; row++)
        widen_row(wider + row * (row_size + added), (const char *)table + row * row_size, row_size, at,
                  added);
    free(table);
    return wider;
}

void tree_insert_columns(struct tree *tree, uint32_t at, uint32_t count)
{
    if (!count)
        return;
    size_t size = sizeof(struct tally);
    struct packed_array wider = {0};
    packed_grow(&wider, tree->nodes.count, (tree->column_count + count) * size);
    for (uint32_t node = 1; node < tree->nodes.count; node++)
        widen_row(packed_at(&wider, node), packed_at(&tree->tallies, node), tree->column_count * size,
                  at * size, count * size);
    packed_free(&tree->tallies);
    tree->tallies = wider;
    tree->column_count += count;
}

void tree_swap_columns(struct tree *tree, uint32_t one, uint32_t other)
{
    for (uint32_t node = 1; node < tree->nodes.count; node++) {
        struct tally *tallies = tree_tallies(tree, node);
        struct tally kept = tallies[one];
        tallies[one] = tallies[other];
        tallies[other] = kept;
    }
    struct sites *sites = &tree->sites;
    uint16_t *places = VECTOR_RESERVE(&sites->places, tree->column_count);
    places[one] = places[other] = 0;
    VECTOR_EACH(column, &sites->columns) {
        *column = (uint16_t)(*column == one ? other : *column == other ? one : *column);
        places[*column] = (uint16_t)(column - sites->columns.items + 1);
    }
}

void sites_widen(struct sites *sites, uint32_t old_width)
{
    if (old_width == sites_width(sites))
        return;
    size_t size = sizeof(struct observations);
    sites->observations.items = table_widen(sites->observations.items, sites->sites.count, old_width * size,
                                            old_width * size, (sites_width(sites) - old_width) * size);
    sites->observations.capacity = sites->sites.count * sites_width(sites);
}

uint32_t sites_number(struct sites *sites, struct site site)
{
    uint32_t number = map_get(&sites->index, site_key(site));
    if (!number) {
        *VECTOR_PUSH(&sites->sites) = site;
        number = (uint32_t)sites->sites.count;
        map_put(&sites->index, site_key(site), number);
        VECTOR_RESERVE(&sites->observations, sites->sites.count * sites_width(sites));
    }
    return number - 1;
}

void node_merge(struct node *into, const struct node *from)
{
    into->calls += from->calls;
    into->filtered_calls += from->filtered_calls;
    histogram_merge(&into->durations, &from->durations);
    interval_set_merge(&into->intervals, from->intervals);
}

void node_move(struct node *into, struct node *from)
{
    if (!histogram_size(&into->durations)) {
        into->durations = from->durations;
        from->durations = (struct histogram){0};
    }
    node_merge(into, from);
}

void tree_clear_nodes(struct tree *tree, uint32_t first, uint32_t end)
{
    for (struct node *node = &tree->nodes.items[first]; node < &tree->nodes.items[end]; node++)
        node_free(node);
    heap_clear(&tree->nodes.items[first], (end - first) * sizeof(struct node));
}

void sites_merge(struct sites *into, const struct sites *from, const uint32_t *nodes, const uint16_t *columns)
{
    const struct observations *next = from->observations.items;
    VECTOR_EACH(site, &from->sites) {
        struct site mapped = {nodes[site->node], nodes[site->after], nodes[site->before]};
        VECTOR_EACH(rotated, &from->columns) {
            struct observations seen = *next++;
            uint32_t column = columns[*rotated];
            observations_finish(&seen);
            if (mapped.node && sites_have(into, column))
                observations_merge(&sites_find(into, mapped)[sites_place(into, column)], &seen);
        }
    }
}

void tally_merge(struct tally *into, const struct tally *from)
{
    if (!from->measured && !from->guessed)
        return;
    into->min = !from->measured ? into->min : into->measured ? min_u64(into->min, from->min) : from->min;
    into->max = max_u64(into->max, from->max);
    into->measured += from->measured;
    into->split |= from->split;
    into->guessed |= from->guessed;
    into->in_parts |= from->in_parts;
    into->total += from->total;
    into->once += from->once;
    into->self += from->self;
}
