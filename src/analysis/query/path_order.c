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
        char *text = row->kind == ROW_UNIT
                         ? path_name(&steps[row->step].unit, 1, result_is_by_path(result), row->state)
                         : result_name(result, number, false);
        *VECTOR_PUSH(pieces) = (struct piece){numbers[steps[row->step].caller], number, true, text};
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

struct full_names {
    const struct result *result;
    uint32_t *places;
    char **prefixes; /* by group */
};

static int compare_full_names(const void *left, const void *right, void *context)
{
    const struct full_names *names = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    const struct result_row *rows = names->result->rows.items;
    if (rows[a].group == rows[b].group)
        return (names->places[a] > names->places[b]) - (names->places[a] < names->places[b]);
    const char *prefix_a = names->prefixes[rows[a].group];
    const char *prefix_b = names->prefixes[rows[b].group];
    if (!*prefix_a || !*prefix_b ||
        !(text_starts_with(prefix_a, prefix_b) || text_starts_with(prefix_b, prefix_a)))
        return strcmp(prefix_a, prefix_b);
    /* A key has a separator in it. */
    AUTO_FREE char *name_a = result_full_name(names->result, a);
    AUTO_FREE char *name_b = result_full_name(names->result, b);
    return strcmp(name_a, name_b);
}

uint32_t *sort_by_full_name(const struct result *result)
{
    struct full_names names = {result, order_paths(result),
                               heap_zeroed(result->groups.count, sizeof(char *))};
    for (uint32_t group = 0; group < result->groups.count; group++)
        names.prefixes[group] = result_after_keys(result, group, "");
    uint32_t *order = heap_zeroed(result->rows.count, sizeof *order);
    for (uint32_t row = 0; row < result->rows.count; row++)
        order[row] = row;
    qsort_r(order, result->rows.count, sizeof *order, compare_full_names, &names);
    for (uint32_t group = 0; group < result->groups.count; group++)
        free(names.prefixes[group]);
    free(names.prefixes);
    free(names.places);
    return order;
}
