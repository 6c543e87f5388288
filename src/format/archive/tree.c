#include "format/archive/tree.h"

#include <stdlib.h>

void sites_give_place(struct sites *sites, uint32_t column)
{
    if (sites_have(sites, column))
        return;
    *VECTOR_PUSH(&sites->columns) = (uint16_t)column;
    VECTOR_RESERVE(&sites->places, column + 1)[column] = (uint16_t)sites->columns.count;
}

/* A set of columns is coded as a mask for each 64 of them. This one has those from `first` on. */
static uint64_t code_mask(struct codec *codec, uint64_t mask, const struct tree *tree, uint32_t first)
{
    uint32_t left = tree->column_count - first;
    return left < 64 ? codec_below(codec, mask, 1ULL << left) : codec_number(codec, mask);
}

static void code_tally(struct codec *codec, struct tally *tally)
{
    CODE(codec, tally->measured);
    CODE(codec, tally->total);
    /* These are most often the total. */
    tally->once = tally->total - codec_number(codec, tally->total - tally->once);
    tally->self = tally->total - codec_number(codec, tally->total - tally->self);
    CODE(codec, tally->min);
    CODE(codec, tally->max);
    uint64_t flags = codec_number(codec, tally->in_parts | tally->split << 1);
    tally->in_parts = flags & 1;
    tally->split = flags >> 1 & 1;
}

static void code_node(struct codec *codec, struct tree *tree, uint32_t number, uint64_t unit_limit)
{
    struct node *node = &tree->nodes.items[number];
    CODE_BELOW(codec, node->parent, number);
    CODE_BELOW(codec, node->unit, unit_limit);
    CODE_BELOW(codec, node->kind, SPAN_KIND_COUNT);
    CODE(codec, node->calls);
    CODE(codec, node->filtered_calls);
    code_histogram(codec, &node->durations);
    if (!codec->out) {
        node->root = node->parent ? tree->nodes.items[node->parent].root : tree->root_count++;
        node->depth = node->parent ? tree->nodes.items[node->parent].depth + 1 : 0;
    }

    for (uint32_t first = 0; first <= tree->column_count; first += 64) {
        struct tally *tallies = tree_tallies(tree, number) + first;
        uint64_t present = 0;
        for (uint32_t i = 0; codec->out && i < min_u64(tree->column_count - first, 64); i++)
            present |= (uint64_t)(tallies[i].measured || tallies[i].split) << i;
        for (present = code_mask(codec, present, tree, first); present; present &= present - 1)
            code_tally(codec, &tallies[__builtin_ctzll(present)]);
    }
}

static void code_observations(struct codec *codec, struct observations *seen)
{
    uint64_t *const counts[] = {
        &seen->stretches,
        &seen->time_ns,
        &seen->measured,
        &seen->measured_time_ns,
        &seen->sum,
        &seen->longest_measured_ns,
        &seen->longest_unmeasured_ns,
        &seen->enabled_ns,
        &seen->missed_ns,
        &seen->clusters,
        &seen->open_draw,
        &seen->open_measured,
        &seen->open_sum,
    };
    double *const moments[] = {&seen->yy,  &seen->ym,  &seen->mm, &seen->yyy,
                               &seen->yym, &seen->ymm, &seen->mmm};
    for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
        CODE(codec, *counts[i]);
    for (size_t i = 0; i < ARRAY_SIZE(moments); i++)
        code_real(codec, moments[i]);
}

static void code_sites(struct codec *codec, struct tree *tree)
{
    struct sites *sites = &tree->sites;
    for (uint32_t first = 0; first <= tree->column_count; first += 64) {
        uint64_t rotated = 0;
        for (uint32_t i = 0; codec->out && sites_width(sites) && i < 64; i++)
            rotated |= (uint64_t)sites_have(sites, first + i) << i;
        for (rotated = code_mask(codec, rotated, tree, first); rotated; rotated &= rotated - 1)
            sites_give_place(sites, first + (uint32_t)__builtin_ctzll(rotated));
    }
    CODE_EACH(codec, site, &sites->sites) {
        CODE_BELOW(codec, site->node, tree->nodes.count);
        CODE_BELOW(codec, site->after, tree->nodes.count);
        CODE_BELOW(codec, site->before, tree->nodes.count);
        codec->in.failed |= !site->node;
        if (!codec->out && codec->in.failed)
            break;
        size_t first = (size_t)(site - sites->sites.items) * sites_width(sites);
        VECTOR_RESERVE(&sites->observations, first + sites_width(sites));
        for (uint32_t column = 0; column < tree->column_count; column++)
            if (sites_have(sites, column))
                code_observations(codec, &sites->observations.items[first + sites_place(sites, column)]);
    }
}

void code_tree(struct codec *codec, struct tree *tree, uint64_t unit_limit)
{
    CODE_BELOW(codec, tree->column_count, COLUMNS_MAX + 1);
    size_t count = codec_count(codec, excess(tree->nodes.count, 1));
    /* Each node has its masks, which bounds what a false count can allocate. */
    if (!codec->out && count * (tree->column_count / 64) > (size_t)(codec->in.end - codec->in.next)) {
        codec->in.failed = true;
        count = 0;
    }
    tree->nodes.count = count ? count + 1 : 0;
    if (count) {
        VECTOR_RESERVE(&tree->nodes, tree->nodes.count);
        packed_grow(&tree->tallies, tree->nodes.count, tree->column_count * sizeof(struct tally));
    }
    for (uint32_t number = 1; number <= count; number++)
        code_node(codec, tree, number, unit_limit);
    code_sites(codec, tree);
}

typedef VECTOR(uint32_t) node_list;

/* How many each node may keep. What one does not need goes to the others. */
static size_t share_of_intervals(const struct tree *tree, const node_list *numbers, size_t most)
{
    for (size_t share = 0;;) {
        size_t left = most;
        size_t wanting = 0;
        VECTOR_EACH(number, numbers) {
            size_t count = tree->nodes.items[*number].intervals->intervals.count;
            left = excess(left, count <= share ? count : 0);
            wanting += count > share;
        }
        if (!wanting || left / wanting + 1 <= share)
            return share;
        share = left / wanting + 1;
    }
}

void code_tree_intervals(struct codec *codec, struct tree *tree, size_t most)
{
    node_list numbers = {0};
    for (uint32_t number = 1; codec->out && number < tree->nodes.count; number++)
        if (tree->nodes.items[number].intervals)
            *VECTOR_PUSH(&numbers) = number;
    size_t share = share_of_intervals(tree, &numbers, most);
    CODE_EACH(codec, number, &numbers) {
        CODE_BELOW(codec, *number, tree->nodes.count);
        if (!codec->out && (codec->in.failed |= !*number || tree->nodes.items[*number].intervals))
            break;
        if (codec->out)
            interval_set_shrink(tree->nodes.items[*number].intervals, share);
        code_interval_set(codec, &tree->nodes.items[*number].intervals);
    }
    free(numbers.items);
}

void node_free(struct node *node)
{
    free(histogram_memory(&node->durations));
    interval_set_free(node->intervals);
}

void tree_free(struct tree *tree)
{
    VECTOR_EACH(node, &tree->nodes)
        node_free(node);
    free(tree->nodes.items);
    packed_free(&tree->tallies);
    free(tree->sites.columns.items);
    free(tree->sites.places.items);
    free(tree->sites.sites.items);
    free(tree->sites.observations.items);
    map_free(&tree->sites.index);
    map_free(&tree->children);
    map_free(&tree->deep_path.depths);
    *tree = (struct tree){0};
}
