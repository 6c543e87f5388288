/* What an assist adds to the span that it works for. */
#include "analysis/fold/fold_state.h"

static bool is_outside_spans(const struct fold *fold)
{
    uint32_t depth = fold->thread.depth;
    while (depth && span_at(fold, depth)->entry.kind == OPEN_ASSIST)
        depth--;
    return !depth;
}

static void tally_assist(struct fold *fold, const struct open_span *assist, uint32_t column, uint64_t total)
{
    struct tree *tree = &fold->sums->tree;
    uint64_t self = total - assist->sums[column].children;
    for (uint32_t node = assist->node; tree->nodes.items[node].depth; node = tree->nodes.items[node].parent) {
        struct tally *tally = &tree_tallies(tree, node)[column];
        if (!fold->thread.columns[column].rotated || assist->sums[column].ever_on)
            tally_add_span(tally, total, self, tree->nodes.items[node].recursion_depth ? 0 : total);
        tally->split |= assist->sums[column].ever_off;
        self = 0;
    }
}

void assist_end(struct fold *fold, const struct open_span *assist, struct open_span *around)
{
    struct tree *tree = &fold->sums->tree;
    observe_hand_up(fold, span_at(fold, 0), assist);
    for (uint32_t node = assist->node; tree->nodes.items[node].depth; node = tree->nodes.items[node].parent)
        tree->nodes.items[node].calls++;

    const struct span_sums *time = &assist->sums[COLUMN_TIME];
    uint64_t elapsed_ns = fold->thread.columns[COLUMN_TIME].running - time->start;
    if (is_outside_spans(fold)) {
        tally_assist(fold, assist, COLUMN_TIME, elapsed_ns - time->same_unit);
        around->sums[COLUMN_TIME].same_unit += elapsed_ns;
    } else {
        around->sums[COLUMN_TIME].children += time->children;
    }
    for (uint32_t number = COLUMN_TIME + 1; number < fold->thread.width; number++) {
        struct thread_column *column = &fold->thread.columns[number];
        if (!assist->sums[number].measured)
            continue;
        uint64_t total = column->running - assist->sums[number].start;
        column->at_boundary = column->running -= total;
        column->assisted += total;
        tally_assist(fold, assist, number, total);
    }
}
