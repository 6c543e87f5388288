#include "analysis/query/spread.h"

#include <stdlib.h>

/* Which keys have a line's row. They come in order. */
struct presence {
    uint32_t keys;
    uint32_t first_without;
};

bool spreads_exist(const struct result *whole)
{
    return result_is_in_parts(whole) &&
           grouping_without(&whole->query.by, BY_JOB_PART).count == whole->by.count;
}

void spreads_start(struct spreads *spreads, const struct result *whole, bool only_sort_metric)
{
    *spreads = (struct spreads){.whole = whole, .index.by = whole->by, .only_sort_metric = only_sort_metric};
    for (uint32_t place = 0; place < whole->query.by.count; place++) {
        const struct dimension *dimension = whole->query.by.keyed[place];
        if (dimension->divisions & BY_JOB_PART && (!spreads->dimension || dimension->divisions & BY_RANK))
            spreads->dimension = dimension;
    }
    VECTOR_EACH(line, &whole->lines)
        result_take_row(&spreads->index, whole, &whole->rows.items[line->row]);
    spreads->cells = heap_zeroed(whole->lines.count * whole->metrics.count, sizeof *spreads->cells);
    spreads->presences = heap_zeroed(whole->lines.count, sizeof *spreads->presences);
}

static struct spread *spread_at(const struct spreads *spreads, size_t line, uint32_t metric)
{
    return &spreads->cells[line * spreads->whole->metrics.count + metric];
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

static void add_row(struct spreads *spreads, const struct result *part, uint32_t row, uint32_t key)
{
    const struct result *whole = spreads->whole;
    uint32_t line = spreads_line(spreads, part, row);
    if (line == NO_ROW)
        return;
    struct presence *presence = &spreads->presences[line];
    presence->keys++;
    presence->first_without += presence->first_without == key;
    for (uint32_t metric = 0; metric < whole->metrics.count; metric++) {
        if (spreads->only_sort_metric && metric != whole->sort_metric && metric != whole->wall)
            continue;
        struct spread *spread = spread_at(spreads, line, metric);
        struct figure figure = result_figure(part, row, metric == whole->wall ? part->wall : metric);
        spread->method = figure.method > spread->method ? figure.method : spread->method;
        if (figure.method != METHOD_UNAVAILABLE)
            add_value(spread, figure.total, key);
    }
}

/* What is no rank's, and a node where nothing but the sampler recorded, are not compared. */
const char *spreads_key(const struct spreads *spreads, const struct result *part, uint32_t row)
{
    const struct result_group *group = result_group_of(part, row);
    const char *key = result_key(part, part->rows.items[row].group, spreads->dimension);
    bool is_no_ranks = spreads->dimension->divisions & BY_RANK && strstr(key, NODE_KEY);
    return !is_no_ranks && result_figure(part, group->all, METRIC_TIME).measured ? key : NULL;
}

struct keyed_row {
    uint32_t key;
    uint32_t row;
};

static int compare_keys(const void *left, const void *right)
{
    const struct keyed_row *a = left;
    const struct keyed_row *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

void spreads_add_part(void *context, const struct result *part)
{
    struct spreads *spreads = context;
    AUTO_FREE uint32_t *keys = heap_zeroed(part->groups.count, sizeof *keys); /* plus 1 */
    VECTOR_EACH(group, &part->groups) {
        const char *key = group->all == NO_ROW ? NULL : spreads_key(spreads, part, group->all);
        keys[group - part->groups.items] = key ? string_set_add(&spreads->keys, key) + 1 : 0;
    }
    AUTO_FREE struct keyed_row *order = heap_zeroed(part->rows.count, sizeof *order);
    for (uint32_t row = 0; row < part->rows.count; row++)
        order[row] = (struct keyed_row){keys[part->rows.items[row].group], row};
    qsort(order, part->rows.count, sizeof *order, compare_keys);
    for (size_t i = 0; i < part->rows.count; i++)
        if (order[i].key)
            add_row(spreads, part, order[i].row, order[i].key - 1);
}

struct spread spreads_get(const struct spreads *spreads, size_t line, uint32_t metric)
{
    struct spread spread = *spread_at(spreads, line, metric);
    const struct presence *presence = &spreads->presences[line];
    uint64_t without = excess(spreads->keys.strings.count, presence->keys);
    if (spread.keys && without) {
        add_value(&spread, 0, presence->first_without);
        spread.keys += without - 1;
    }
    return spread;
}

void spreads_free(struct spreads *spreads)
{
    string_set_free(&spreads->keys);
    result_free(&spreads->index);
    free(spreads->cells);
    free(spreads->presences);
}
