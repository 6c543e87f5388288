#include "analysis/query/view.h"

#include <stdlib.h>

#include "analysis/query/sort.h"

static bool passes_filters(const struct rows *rows, uint32_t row, const struct view_options *options)
{
    if (!options->include && !options->exclude)
        return true;
    char *label = rows_name(rows, row, rows->by_path);
    bool passes = filter_keeps(options->include, options->exclude, label);
    free(label);
    return passes;
}

/* Marks the first `top` rows of each root that pass the filters, and in a tree their callers too. */
static bool *choose(struct view *view, const uint32_t *order, const struct view_options *options)
{
    const struct rows *rows = view->rows;
    bool *shown = heap_zeroed(rows->rows.count, sizeof *shown);
    bool *cut = heap_zeroed(rows->rows.count, sizeof *cut);
    uint64_t *taken = heap_zeroed(rows->profile->roots.count, sizeof *taken);
    for (size_t i = 0; i < rows->rows.count; i++) {
        const struct row *row = &rows->rows.items[order[i]];
        if (row->repeats || (row->kind == ROW_UNIT && !passes_filters(rows, order[i], options)))
            continue;
        cut[order[i]] = row->kind == ROW_UNIT && options->top && taken[row->root]++ >= options->top;
        if (cut[order[i]])
            continue;
        shown[order[i]] = true;
        for (uint32_t above = row->parent; options->tree && above != NO_ROW && !shown[above];
             above = rows->rows.items[above].parent)
            shown[above] = true;
    }
    for (size_t i = 0; i < rows->rows.count; i++)
        view->rows_cut += cut[i] && !shown[i];
    free(taken);
    free(cut);
    return shown;
}

/* Depth first, without recursion: spans nest thousands deep. */
static void add_tree(struct view *view, const uint32_t *order, const bool *shown)
{
    const struct row *rows = view->rows->rows.items;
    size_t count = view->rows->rows.count;
    uint32_t *first_child = heap_zeroed(count, sizeof *first_child);
    uint32_t *next_sibling = heap_zeroed(count, sizeof *next_sibling);
    memset(first_child, 0xff, count * sizeof *first_child);
    uint32_t row = NO_ROW;
    for (size_t i = count; i--;) {
        if (!shown[order[i]])
            continue;
        uint32_t *first = rows[order[i]].parent == NO_ROW ? &row : &first_child[rows[order[i]].parent];
        next_sibling[order[i]] = *first;
        *first = order[i];
    }
    for (uint32_t indent = 0; row != NO_ROW;) {
        *VECTOR_PUSH(&view->lines) = (struct view_line){row, indent};
        if (first_child[row] != NO_ROW) {
            row = first_child[row];
            indent++;
            continue;
        }
        for (; next_sibling[row] == NO_ROW && indent; indent--)
            row = rows[row].parent;
        row = next_sibling[row];
    }
    free(first_child);
    free(next_sibling);
}

char *view_build(struct view *view, const struct rows *rows, const struct view_options *options)
{
    *view = (struct view){.rows = rows, .tree = options->tree, .ratios = ratios_find(rows->profile)};
    struct sort_key key;
    char *error = sort_key_parse(&key, options->sort, rows->profile, &view->ratios, options->tree);
    if (error)
        return error;

    view->sort_metric = key.ratio ? COLUMN_TIME : key.metric;
    view->sorts_by_percentile = key.field >= SORT_P50 && key.field <= SORT_P99;
    uint32_t *order = sort_rows(rows, &key);
    bool *shown = choose(view, order, options);
    if (options->tree)
        add_tree(view, order, shown);
    for (size_t i = 0; i < rows->rows.count && !options->tree; i++)
        if (shown[order[i]])
            VECTOR_PUSH(&view->lines)->row = order[i];
    free(shown);
    free(order);
    return NULL;
}

void view_free(struct view *view)
{
    ratios_free(&view->ratios);
    free(view->lines.items);
}
