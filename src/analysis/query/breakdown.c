#include "analysis/query/breakdown.h"

#include <stdlib.h>

#include "analysis/load/load.h"

/* Which keys have a line's row. They come in order. */
struct presence {
    uint32_t keys;
    uint32_t first_without;
};

static size_t metric_count(const struct breakdown *breakdown)
{
    return breakdown->whole->rows->profile->metrics.count + 1;
}

static struct spread *spread_at(const struct breakdown *breakdown, size_t line, uint32_t metric)
{
    return &breakdown->spreads[line * metric_count(breakdown) + min_u64(metric, metric_count(breakdown) - 1)];
}

static void start_measuring(struct breakdown *breakdown)
{
    const struct view *whole = breakdown->whole;
    VECTOR_EACH(line, &whole->lines) {
        char *label = rows_name(whole->rows, line->row, whole->rows->by_path);
        string_set_add(&breakdown->labels, label);
        free(label);
    }
    breakdown->spreads = heap_zeroed(whole->lines.count * metric_count(breakdown), sizeof(struct spread));
    breakdown->presences = heap_zeroed(whole->lines.count, sizeof(struct presence));
}

static void add_value(struct spread *spread, uint64_t value, uint32_t key)
{
    if (!spread->keys || value < spread->min) {
        spread->min = value;
        spread->min_at = key;
    }
    if (!spread->keys || value > spread->max) {
        spread->max = value;
        spread->max_at = key;
    }
    spread->keys++;
    spread->sum += (double)value;
}

static void add_row(struct breakdown *breakdown, const struct rows *rows, uint32_t row, uint32_t key)
{
    char *label = rows_name(rows, row, rows->by_path);
    size_t line = string_set_find(&breakdown->labels, label);
    free(label);
    if (!line--)
        return;
    struct presence *presence = &breakdown->presences[line];
    presence->keys++;
    presence->first_without += presence->first_without == key;
    for (size_t place = 0; place < metric_count(breakdown); place++) {
        uint32_t metric = profile_metric_in_order(breakdown->whole->rows->profile, place);
        if (breakdown->only_sort_metric && metric != breakdown->whole->sort_metric && metric != METRIC_WALL)
            continue;
        struct spread *spread = spread_at(breakdown, line, metric);
        struct figure figure = rows_figure(rows, row, metric);
        spread->method = figure.method > spread->method ? figure.method : spread->method;
        if (figure.method != METHOD_UNAVAILABLE)
            add_value(spread, figure.total, key);
    }
}

static int compare_roots(const void *left, const void *right, void *rows)
{
    const struct row *all = ((const struct rows *)rows)->rows.items;
    uint32_t a = all[*(const uint32_t *)left].root;
    uint32_t b = all[*(const uint32_t *)right].root;
    return (a > b) - (a < b);
}

static void measure_part(struct breakdown *breakdown, struct rows *rows)
{
    uint32_t *order = heap_zeroed(rows->rows.count, sizeof *order);
    for (uint32_t row = 0; row < rows->rows.count; row++)
        order[row] = row;
    qsort_r(order, rows->rows.count, sizeof *order, compare_roots, rows);
    for (size_t i = 0; i < rows->rows.count; i++) {
        const struct row *row = &rows->rows.items[order[i]];
        const struct root *root = &rows->profile->roots.items[row->root];
        /* What is no rank's, and a node where nothing but the sampler recorded, are not compared. */
        bool is_compared = (breakdown->by != BY_RANK || !strstr(root->key, NODE_KEY)) &&
                           rows_tallies(rows, 2 * row->root + 1)[COLUMN_TIME].measured;
        if (!row->repeats && is_compared)
            add_row(breakdown, rows, order[i], string_set_add(&breakdown->keys, root->key));
    }
    free(order);
}

void breakdown_each(struct breakdown *breakdown, void (*visit)(void *context, const struct view *part),
                    void *context)
{
    const struct rows *whole = breakdown->whole->rows;
    if (!breakdown->is_measured)
        start_measuring(breakdown);
    bool with_energy = !breakdown->only_sort_metric ||
                       profile_metric_at(whole->profile, breakdown->whole->sort_metric)->is_energy;
    struct host_queue queue;
    free(host_queue_open(&queue, whole->profile->facts.directory, FOLD_BY_THREAD));
    while (host_queue_has_more(&queue)) {
        struct profile part;
        struct rows rows;
        profile_load_part(&part, whole->profile, breakdown->by, with_energy, &queue);
        rows_build(&rows, &part, whole->by_path);
        if (!breakdown->is_measured)
            measure_part(breakdown, &rows);
        if (visit) {
            struct view view;
            free(view_build(&view, &rows, breakdown->options));
            visit(context, &view);
            view_free(&view);
        }
        rows_free(&rows);
        profile_free(&part);
    }
    host_queue_close(&queue);
    breakdown->is_measured = true;
}

void view_each_part(const struct view *view, void (*visit)(void *context, const struct view *part),
                    void *context)
{
    if (view->breakdown)
        breakdown_each(view->breakdown, visit, context);
    else
        visit(context, view);
}

struct spread breakdown_spread(const struct breakdown *breakdown, size_t line, uint32_t metric)
{
    struct spread spread = *spread_at(breakdown, line, metric);
    const struct presence *presence = &breakdown->presences[line];
    uint64_t without = excess(breakdown->keys.strings.count, presence->keys);
    if (spread.keys && without) {
        add_value(&spread, 0, presence->first_without);
        spread.keys += without - 1;
    }
    return spread;
}

void breakdown_free(struct breakdown *breakdown)
{
    string_set_free(&breakdown->keys);
    string_set_free(&breakdown->labels);
    free(breakdown->spreads);
    free(breakdown->presences);
}
