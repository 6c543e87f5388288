/* A whole name is a sequence of pieces: one for each caller, which ends in a separator, and a last. No
 * caller's piece is the start of another piece, so a walk over a tree of pieces meets the names in their
 * order. */
#include "analysis/query/path_order.h"

#include <stdlib.h>

#include "base/containers/trie.h"

struct piece {
    uint32_t callers; /* a number in the trie */
    uint32_t number;  /* of its row; or its own in the trie */
    bool is_last;
    char *text;
};

typedef VECTOR(struct piece) piece_list;

static int compare_pieces(const void *left, const void *right)
{
    const struct piece *a = left;
    const struct piece *b = right;
    return a->callers != b->callers ? (a->callers > b->callers) - (a->callers < b->callers)
                                    : strcmp(a->text, b->text);
}

/* Different steps can have one path, as those of two groups do. Returns the number of nodes in the trie. */
static size_t gather_pieces(const struct result *result, piece_list *pieces)
{
    const struct path_step *steps = result->steps.items;
    AUTO_FREE uint32_t *numbers = heap_zeroed(result->steps.count, sizeof *numbers); /* by step */
    VECTOR_EACH(step, &result->steps)
        numbers[step->caller] = step->caller;
    struct string_set units = {0};
    struct trie trie = {0};
    size_t count = 1;
    for (size_t step = 1; step < result->steps.count; step++) {
        if (!numbers[step])
            continue;
        uint32_t callers = numbers[steps[step].caller];
        numbers[step] = trie_child(&trie, callers, string_set_add(&units, steps[step].unit));
        if (numbers[step] < count)
            continue;
        count++;
        *VECTOR_PUSH(pieces) =
            (struct piece){callers, numbers[step],
                           .text = path_name((const char *[]){"", steps[step].unit}, 2, true, SPANS_ENDED)};
    }
    string_set_free(&units);
    trie_free(&trie);
    for (uint32_t number = 0; number < result->rows.count; number++) {
        const struct result_row *row = &result->rows.items[number];
        if (row->kind == ROW_UNIT)
            *VECTOR_PUSH(pieces) = (struct piece){numbers[steps[row->step].caller], number, true,
                                                  path_name(&steps[row->step].unit, 1, true, row->state)};
    }
    return count;
}

uint32_t *order_paths(const struct result *result)
{
    uint32_t *places = heap_zeroed(result->rows.count, sizeof *places);
    piece_list pieces = {0};
    size_t count = gather_pieces(result, &pieces);
    if (!pieces.items)
        return places;
    qsort(pieces.items, pieces.count, sizeof *pieces.items, compare_pieces);

    /* By number in the trie: how many rows are below it, and the place of the next. */
    AUTO_FREE uint32_t *sizes = heap_zeroed(count, sizeof *sizes);
    AUTO_FREE uint32_t *starts = heap_zeroed(count, sizeof *starts);
    for (size_t i = pieces.count; i--;)
        sizes[pieces.items[i].callers] += pieces.items[i].is_last ? 1 : sizes[pieces.items[i].number];
    VECTOR_EACH(piece, &pieces) {
        bool repeats = piece > pieces.items && compare_pieces(piece - 1, piece) == 0;
        uint32_t place = starts[piece->callers];
        if (piece->is_last)
            places[piece->number] = repeats ? places[piece[-1].number] : place;
        else
            starts[piece->number] = place;
        starts[piece->callers] += piece->is_last ? 1 : sizes[piece->number];
    }
    VECTOR_EACH(piece, &pieces)
        free(piece->text);
    free(pieces.items);
    return places;
}
