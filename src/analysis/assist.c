/* What an assist adds to the span that it works for. */
#include "analysis/fold_state.h"

static bool is_outside_spans(const struct fold *fold)
{
    uint32_t depth = fold->thread.depth;
    while (depth && span_at(fold, depth)->entry.kind == OPEN_ASSIST)
        depth--;
    return !depth;
}

static void tally_assist(struct fold *fold, const struct open_span *assist, int column, uint64_t total)
{
    struct tree *tree = &fold->sums->tree;
    uint64_t self = total - assist->sums[column].children;
    for (uint32_t node = assist->node; tree->nodes.items[node].depth; node = tree->nodes.items[node].parent) {
        struct tally *tally = &tree_tallies(tree, node)[column];
        if ((~fold->thread.rotated | assist->ever_on) >> column & 1)
            tally_add_span(tally, total, self, tree->nodes.items[node].recursion_depth ? 0 : total);
        tally->split |= assist->ever_off >> column & 1;
        self = 0;
    }
}

void assist_end(struct fold *fold, const struct open_span *assist, struct open_span *around)
{
    struct tree *tree = &fold->sums->tree;
    span_at(fold, 0)->ever_on |= assist->ever_on;
    span_at(fold, 0)->ever_off |= assist->ever_off;
    for (uint32_t node = assist->node; tree->nodes.items[node].depth; node = tree->nodes.items[node].parent)
        tree->nodes.items[node].calls++;

    const struct span_sums *time = &assist->sums[COLUMN_TIME];
    uint64_t elapsed_ns = fold->thread.running[COLUMN_TIME] - time->start;
    if (is_outside_spans(fold)) {
        tally_assist(fold, assist, COLUMN_TIME, elapsed_ns - time->same_unit);
        around->sums[COLUMN_TIME].same_unit += elapsed_ns;
    } else {
        around->sums[COLUMN_TIME].children += time->children;
    }
    for (uint64_t columns = assist->measured & ~TIME_ONLY; columns; columns &= columns - 1) {
        int column = __builtin_ctzll(columns);
        uint64_t total = fold->thread.running[column] - assist->sums[column].start;
        fold->thread.running[column] -= total;
        fold->thread.at_boundary[column] = fold->thread.running[column];
        fold->thread.assisted[column] += total;
        tally_assist(fold, assist, column, total);
    }
}
