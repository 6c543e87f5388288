#include "analysis/query/group_order.h"

#include <math.h>
#include <stdlib.h>

#include "base/hash.h"

/* A prefix is the keys of a group up to some dimension. Groups that share one stand together. */
struct ordering {
    const struct result *result;
    uint32_t (*prefixes)[DIMENSIONS_MAX]; /* by group */
    VECTOR(double) costs;                 /* by prefix */
};

/* The totals of functions overlap, so the cost of a prefix that has no function is the sum of the selves. */
static void add_costs(struct ordering *ordering, uint32_t metric)
{
    const struct result *result = ordering->result;
    AUTO_FREE double *selves = heap_zeroed(result->groups.count, sizeof *selves);
    AUTO_FREE double *totals = heap_zeroed(result->groups.count, sizeof *totals);
    VECTOR_EACH(row, &result->rows) {
        struct figure figure = result_figure(result, (uint32_t)(row - result->rows.items), metric);
        if (row->kind == ROW_ALL)
            totals[row->group] = figure_real(&figure, figure.total);
        else
            selves[row->group] += figure_real(&figure, figure.self);
    }
    struct map index = {0};
    for (size_t group = 0; group < result->groups.count; group++) {
        const double *costs = selves;
        uint64_t hash = 0;
        for (uint32_t place = 0; place < result->by.count; place++) {
            const char *key = result->groups.items[group].keys[place];
            hash = hash_u64(hash + place) ^ hash_bytes(key, strlen(key));
            uint32_t prefix = ordering->prefixes[group][place] = map_number(&index, hash);
            costs = result->by.keyed[place]->divisions & BY_FUNCTION ? totals : costs;
            *VECTOR_AT(&ordering->costs, prefix) += costs[group];
        }
    }
    map_free(&index);
}

static double cost_of(const struct ordering *ordering, uint32_t group, uint32_t place)
{
    return strcmp(ordering->result->groups.items[group].keys[place], ALL_KEY) == 0
               ? INFINITY
               : ordering->costs.items[ordering->prefixes[group][place]];
}

static int compare_groups(const void *left, const void *right, void *context)
{
    const struct ordering *ordering = context;
    const struct result *result = ordering->result;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    int order = 0;
    for (uint32_t place = 0; place < result->by.count && !order; place++) {
        if (dimension_keys_samples(result->by.keyed[place]) &&
            cost_of(ordering, a, place) != cost_of(ordering, b, place))
            return cost_of(ordering, a, place) > cost_of(ordering, b, place) ? -1 : 1;
        order = strverscmp(result->groups.items[a].keys[place], result->groups.items[b].keys[place]);
    }
    return order ? order : a < b ? -1 : 1;
}

uint32_t *order_groups(const struct result *result, uint32_t metric)
{
    size_t count = result->groups.count;
    struct ordering ordering = {result, .prefixes = heap_zeroed(count, sizeof *ordering.prefixes)};
    if (result_is_by_code(result) && result->by.count)
        add_costs(&ordering, metric);
    AUTO_FREE uint32_t *order = heap_zeroed(count, sizeof *order);
    for (uint32_t group = 0; group < count; group++)
        order[group] = group;
    qsort_r(order, count, sizeof *order, compare_groups, &ordering);
    uint32_t *places = heap_zeroed(count, sizeof *places);
    for (uint32_t place = 0; place < count; place++)
        places[order[place]] = place;
    free(ordering.prefixes);
    free(ordering.costs.items);
    return places;
}
