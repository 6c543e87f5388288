/* What an assist adds to the span that it works for. */
#include "analysis/fold/fold_state.h"

static bool is_outside_spans(const struct fold *fold)
{
    uint32_t depth = fold->cursor.thread.depth;
    while (depth && cursor_span(&fold->cursor, depth)->entry.kind == OPEN_ASSIST)
        depth--;
    return !depth;
}

static void tally_assist(struct fold *fold, const struct open_span *assist, uint32_t column, uint64_t total)
{
    struct tree *tree = &fold->sums->tree;
    uint64_t self = total - assist->sums[column].children;
    for (uint32_t node = assist->node; tree->nodes.items[node].depth; node = tree->nodes.items[node].parent) {
        struct tally *tally = &tree_tallies(tree, node)[column];
        if (!fold->cursor.thread.columns[column].rotated || assist->sums[column].ever_on)
            tally_add_span(tally, total, self, tree->nodes.items[node].recursion_depth ? 0 : total);
        tally->split |= assist->sums[column].ever_off;
        tally->guessed |= assist->sums[column].guessed;
        self = 0;
    }
}

void assist_end(struct fold *fold, const struct open_span *assist)
{
    struct tree *tree = &fold->sums->tree;
    struct open_span *around = cursor_top(&fold->cursor);
    for (uint32_t node = assist->node; tree->nodes.items[node].depth; node = tree->nodes.items[node].parent)
        tree->nodes.items[node].calls++;

    const struct span_sums *time = &assist->sums[COLUMN_TIME];
    uint64_t elapsed_ns = cursor_total(&fold->cursor, assist, COLUMN_TIME);
    if (is_outside_spans(fold)) {
        tally_assist(fold, assist, COLUMN_TIME, elapsed_ns - time->same_unit);
        around->sums[COLUMN_TIME].same_unit += elapsed_ns;
    } else {
        around->sums[COLUMN_TIME].children += time->children;
    }
    for (uint32_t column = COLUMN_TIME + 1; column < fold->cursor.thread.width; column++)
        if (assist->sums[column].measured)
            tally_assist(fold, assist, column, cursor_total(&fold->cursor, assist, column));
}
