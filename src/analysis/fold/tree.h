/* Grows a tree of paths, and the sites that rotated events are estimated from. */
#ifndef ERGON_ANALYSIS_FOLD_TREE_H
#define ERGON_ANALYSIS_FOLD_TREE_H

#include "format/archive/tree.h"

#define FIRST_PHASE "other"

/* Adding a node moves `nodes` and `tallies`. */
uint32_t tree_add_root(struct tree *tree);
uint32_t tree_add_child(struct tree *tree, uint32_t parent, uint32_t unit, enum span_kind kind);

static inline uint64_t tree_key(uint32_t parent, uint32_t unit, enum span_kind kind)
{
    return (uint64_t)parent << 36 | (uint64_t)unit << 4 | kind;
}

/* Returns a child of `parent`, adding it if new. */
static inline uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t unit, enum span_kind kind)
{
    uint32_t child = map_get(&tree->children, tree_key(parent, unit, kind));
    return LIKELY(child) ? child : tree_add_child(tree, parent, unit, kind);
}

/* A tree that has been read needs this before it can grow. */
void tree_reindex(struct tree *tree);

/* No column at or after `at` may rotate. It copies every tally, so add many columns in one call. */
void tree_insert_columns(struct tree *tree, uint32_t at, uint32_t count);

void tree_swap_columns(struct tree *tree, uint32_t one, uint32_t other);

/* After sites_give_place(): gives every site observations for each place from `old_width` on. */
void sites_widen(struct sites *sites, uint32_t old_width);

/* A child tells its parent, so two nodes and two flags tell the site. */
static inline uint64_t site_key(struct site site)
{
    uint64_t start = site.after ? 2ULL * site.after + 1 : 2ULL * site.node;
    uint64_t end = site.before ? 2ULL * site.before + 1 : 2ULL * site.node;
    return start << 32 | end;
}

/* Adds the site if it is new, which moves the observations. */
uint32_t sites_number(struct sites *sites, struct site site);

static inline struct observations *sites_observations(const struct sites *sites, uint32_t number)
{
    return &sites->observations.items[(size_t)number * sites_width(sites)];
}

static inline struct observations *sites_find(struct sites *sites, struct site site)
{
    return sites_observations(sites, sites_number(sites, site));
}

/* Returns a copy of a table with `added` zero bytes at `at` in each row, and frees the table. */
void *table_widen(void *table, size_t rows, size_t row_size, size_t at, size_t added);

#define ARRAY_WIDEN(array, from, to)                                                                         \
    ((array) = table_widen(array, 1, (from) * sizeof *(array), (from) * sizeof *(array),                     \
                           ((to) - (from)) * sizeof *(array)))

/* The part of a span that a window leaves is no span's total, so it sets no extreme. */
static inline void tally_add(struct tally *tally, bool is_whole, uint64_t total, uint64_t self, uint64_t once)
{
    tally->min = min_u64(tally->measured++ ? tally->min : UINT64_MAX, is_whole ? total : UINT64_MAX);
    tally->max = max_u64(tally->max, is_whole ? total : 0);
    tally->total += total;
    tally->self += self;
    tally->once += once;
}

static inline void tally_add_span(struct tally *tally, uint64_t total, uint64_t self, uint64_t once)
{
    tally_add(tally, true, total, self, once);
}

void tally_merge(struct tally *into, const struct tally *from);

/* Adds its calls, durations and intervals. */
void node_merge(struct node *into, const struct node *from);

/* The same, but it may take the durations away. */
void node_move(struct node *into, struct node *from);

/* Frees the room of nodes that will not be read again. Their tallies stay. */
void tree_clear_nodes(struct tree *tree, uint32_t first, uint32_t end);

/* The arrays give `into`'s numbers for `from`'s. A node of 0, or a column that does not rotate, is left out.
 */
void sites_merge(struct sites *into, const struct sites *from, const uint32_t *nodes,
                 const uint16_t *columns);

#endif
