#include "format/tree.h"

#include <stdlib.h>

#define STORED_INTERVALS 4096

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

    struct tally *tallies = tree_tallies(tree, number);
    uint64_t present = 0;
    for (uint32_t column = 0; codec->out && column < tree->column_count; column++)
        present |= (uint64_t)(tallies[column].measured || tallies[column].split) << column;
    CODE_BELOW(codec, present, 1ULL << tree->column_count);
    for (; present; present &= present - 1)
        code_tally(codec, &tallies[__builtin_ctzll(present)]);
}

static void code_sample(struct codec *codec, struct sample *sample)
{
    uint64_t *const counts[] = {
        &sample->stretches,
        &sample->time_ns,
        &sample->measured,
        &sample->measured_time_ns,
        &sample->sum,
        &sample->longest_measured_ns,
        &sample->longest_unmeasured_ns,
        &sample->enabled_ns,
        &sample->missed_ns,
        &sample->clusters,
        &sample->open_draw,
        &sample->open_measured,
        &sample->open_sum,
    };
    double *const moments[] = {&sample->yy,  &sample->ym,  &sample->mm, &sample->yyy,
                               &sample->yym, &sample->ymm, &sample->mmm};
    for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
        CODE(codec, *counts[i]);
    for (size_t i = 0; i < ARRAY_SIZE(moments); i++)
        code_real(codec, moments[i]);
}

void code_tree(struct codec *codec, struct tree *tree, uint64_t unit_limit)
{
    CODE_BELOW(codec, tree->column_count, COLUMNS_MAX);
    size_t count = codec_count(codec, excess(tree->nodes.count, 1));
    tree->nodes.count = count ? count + 1 : 0;
    if (count) {
        VECTOR_RESERVE(&tree->nodes, tree->nodes.count);
        VECTOR_RESERVE(&tree->tallies, tree->nodes.count * tree->column_count);
    }
    for (uint32_t number = 1; number <= count; number++)
        code_node(codec, tree, number, unit_limit);

    struct sites *sites = &tree->sites;
    size_t width = __builtin_popcountll(CODE_BELOW(codec, sites->columns, 1ULL << tree->column_count));
    CODE_EACH(codec, site, &sites->sites) {
        CODE_BELOW(codec, site->node, tree->nodes.count);
        CODE_BELOW(codec, site->after, tree->nodes.count);
        CODE_BELOW(codec, site->before, tree->nodes.count);
        codec->in.failed |= !site->node;
        size_t first = (size_t)(site - sites->sites.items) * width;
        VECTOR_RESERVE(&sites->samples, first + width);
        for (size_t place = 0; place < width; place++)
            code_sample(codec, &sites->samples.items[first + place]);
    }
}

void code_tree_intervals(struct codec *codec, struct tree *tree)
{
    VECTOR(uint32_t) numbers = {0};
    for (uint32_t number = 1; codec->out && number < tree->nodes.count; number++)
        if (tree->nodes.items[number].intervals)
            *VECTOR_PUSH(&numbers) = number;
    CODE_EACH(codec, number, &numbers) {
        CODE_BELOW(codec, *number, tree->nodes.count);
        if (!codec->out && (codec->in.failed |= !*number || tree->nodes.items[*number].intervals))
            break;
        if (codec->out)
            interval_set_shrink(tree->nodes.items[*number].intervals, STORED_INTERVALS / numbers.count + 1);
        code_interval_set(codec, &tree->nodes.items[*number].intervals);
    }
    free(numbers.items);
}

void tree_free(struct tree *tree)
{
    VECTOR_EACH(node, &tree->nodes) {
        free(node->durations.items);
        interval_set_free(node->intervals);
    }
    free(tree->nodes.items);
    free(tree->tallies.items);
    free(tree->sites.sites.items);
    free(tree->sites.samples.items);
    map_free(&tree->sites.index);
    map_free(&tree->children);
    *tree = (struct tree){0};
}
