#include "format/archive/slowest.h"

#include <stdlib.h>

/* The most spans that a summary has of one tree; and the most if that leaves each unit only its slowest. */
#define STORED_SPANS 2048
#define STORED_SINGLES 65536

#define SPANS_BETWEEN_TRIMS 256

static uint64_t group_of(const struct tree *tree, const struct slow_span *span)
{
    const struct node *node = &tree->nodes.items[span->node];
    return (uint64_t)node->root << 36 | (uint64_t)node->unit << 4 | node->kind;
}

/* By group, and then the slowest first. Of equals the earliest wins, whatever order they were read in. */
static int compare_spans(const void *left, const void *right, void *tree)
{
    const struct slow_span *a = left;
    const struct slow_span *b = right;
    const uint64_t keys[][2] = {{group_of(tree, a), group_of(tree, b)},
                                {b->time_ns, a->time_ns},
                                {a->start_ns, b->start_ns},
                                {a->node, b->node}};
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

void slowest_trim(struct slowest *slowest, struct tree *tree)
{
    struct slow_span *spans = slowest->spans.items;
    size_t count = slowest->limit ? slowest->spans.count : 0;
    if (count)
        qsort_r(spans, count, sizeof *spans, compare_spans, tree);
    size_t kept = 0;
    for (size_t next = 0, first_kept = 0; next < count; next++) {
        struct slow_span span = spans[next];
        if (kept && group_of(tree, &span) != group_of(tree, &spans[kept - 1]))
            first_kept = kept;
        if (kept - first_kept < slowest->limit)
            spans[kept++] = span;
        else
            tree->nodes.items[span.node].slow_from_ns = spans[kept - 1].time_ns;
    }
    slowest->trimmed_count = slowest->spans.count = kept;
}

void slowest_add(struct slowest *slowest, struct tree *tree, struct slow_span span)
{
    if (!slowest->limit) {
        tree->nodes.items[span.node].slow_from_ns = UINT64_MAX;
        return;
    }
    *VECTOR_PUSH(&slowest->spans) = span;
    if (slowest->spans.count >= 2 * slowest->trimmed_count + SPANS_BETWEEN_TRIMS)
        slowest_trim(slowest, tree);
}

void slowest_cap(struct slowest *slowest, struct tree *tree)
{
    while (slowest->spans.count > (slowest->limit > 1 ? STORED_SPANS : STORED_SINGLES)) {
        slowest->limit /= 2;
        slowest_trim(slowest, tree);
    }
}

void code_slowest(struct codec *codec, struct slowest *slowest, const struct tree *tree)
{
    CODE(codec, slowest->limit);
    uint64_t first_ns = UINT64_MAX;
    VECTOR_EACH(span, &slowest->spans)
        first_ns = min_u64(first_ns, span->start_ns);
    CODE(codec, first_ns);
    CODE_EACH(codec, span, &slowest->spans) {
        CODE_BELOW(codec, span->node, tree->nodes.count);
        codec->in.failed |= !span->node || !tree->nodes.items[span->node].parent;
        CODE(codec, span->phase);
        span->start_ns = first_ns + codec_number(codec, span->start_ns - first_ns);
        CODE(codec, span->time_ns);
    }
}
