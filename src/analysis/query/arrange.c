/* Which rows a table shows, and in what order. */
#include <stdlib.h>

#include "analysis/query/group_order.h"
#include "analysis/query/path_order.h"
#include "base/clock.h"

enum sort_field {
    SORT_SELF,
    SORT_TOTAL,
    SORT_MEAN,
    SORT_MIN,
    SORT_MAX,
    SORT_P50,
    SORT_P90,
    SORT_P99,
    SORT_CALLS,
    SORT_NAME,
};

static const char *const field_names[] = {"self", "total", "mean", "min",   "max",
                                          "p50",  "p90",   "p99",  "calls", "name"};

struct sorting {
    const struct result *result;
    enum sort_field field;
    uint32_t metric;
    const struct ratio *ratio; /* in place of the metric, if not NULL */
    double *values;
    uint32_t *group_places;
    /* Each is made when first needed. */
    char **names;
    uint32_t *path_places;
};

static bool parse_field(struct sorting *sorting, const char *text, enum sort_field last)
{
    for (enum sort_field field = SORT_SELF; field <= last; field++) {
        if (strcmp(text, field_names[field]) == 0) {
            sorting->field = field;
            return true;
        }
    }
    return false;
}

static bool parse_key(struct sorting *sorting, const char *text)
{
    const struct result *result = sorting->result;
    if (!text || parse_field(sorting, text, SORT_NAME))
        return true;
    for (sorting->metric = 0; sorting->metric < result->metrics.count; sorting->metric++) {
        const char *name = result->metrics.items[sorting->metric].name;
        if (!text_starts_with(text, name))
            continue;
        const char *rest = text + strlen(name);
        enum sort_field last = sorting->metric == METRIC_TIME ? SORT_P99 : SORT_MAX;
        if (!*rest || (*rest == '.' && parse_field(sorting, rest + 1, last)))
            return true;
    }
    sorting->metric = METRIC_TIME;
    VECTOR_EACH(ratio, &result->ratios) {
        sorting->ratio = ratio;
        if (strcasecmp(text, ratio->name) == 0)
            return true;
    }
    return false;
}

static bool asks_samples_for_calls(const struct sorting *sorting)
{
    const struct result *result = sorting->result;
    return sorting->field >= SORT_MEAN && sorting->field <= SORT_CALLS &&
           (result_is_by_code(result) || query_sorts_by_waits(&result->query));
}

static char *explain_keys(const struct result *result)
{
    AUTO_FREE char *names = NULL;
    VECTOR_EACH(metric, &result->metrics)
        heap_append(&names, ", ", metric->name);
    VECTOR_EACH(ratio, &result->ratios)
        heap_append(&names, ", ", ratio->name);
    if (result_is_by_code(result) || query_sorts_by_waits(&result->query))
        return heap_format("cannot sort by '%s': stack samples give only sums, and nothing of single calls; "
                           "use name or a metric (%s), which may end in .self or .total",
                           result->query.sort, names);
    return heap_format(
        "cannot sort by '%s': use name, calls or a metric of this run (%s), "
        "which may end in .self, .total, .mean, .min or .max, and time also in .p50, .p90 or .p99",
        result->query.sort, names);
}

/* Most functions have no self time. Those that waited go first, and then the callers by their total. This is
 * a fraction of a ns. */
static double break_tie(const struct result *result, uint32_t row, const struct figure *figure)
{
    struct figure waits = result_figure(result, row, result_find_metric(result, OFF_CPU_METRIC));
    double time_ns = waits.self ? figure_real(&waits, waits.self) : figure_real(figure, figure->total);
    return ((waits.self != 0) + time_ns / (time_ns + NS_PER_S)) / 2;
}

/* What is not known comes last. */
static double sort_value(const struct sorting *sorting, uint32_t row)
{
    const struct result *result = sorting->result;
    enum sort_field field = sorting->field;
    double value = -1;
    uint64_t time_ns = 0;
    if (sorting->ratio)
        result_ratio(result, row, sorting->ratio, field == SORT_SELF, &value);
    if (sorting->ratio || field == SORT_NAME)
        return value;
    if (field >= SORT_P50 && field <= SORT_P99)
        return result_percentile(result, row, field - SORT_P50, &time_ns) ? (double)time_ns : value;
    struct figure figure = result_figure(result, row, sorting->metric);
    double calls = figure_real(&figure, figure.calls);
    if (field == SORT_CALLS)
        return calls;
    if (figure.method == METHOD_UNAVAILABLE || (field >= SORT_MIN && !figure.has_extremes) ||
        (field == SORT_MEAN && !figure.calls))
        return value;
    const uint64_t numbers[] = {sorting->metric == result->wall ? figure.total : figure.self, figure.total,
                                figure.total, figure.min, figure.max};
    value = figure_real(&figure, numbers[field]);
    if (field == SORT_SELF && sorting->metric == METRIC_TIME)
        value += (double)result->rows.items[row].async_ns;
    if (field == SORT_SELF && result_is_by_code(result))
        value += break_tie(result, row, &figure);
    return field == SORT_MEAN ? value / calls : value;
}

static const char *name_of(struct sorting *sorting, uint32_t row)
{
    if (!sorting->names[row])
        sorting->names[row] = result_name(sorting->result, row, false);
    return sorting->names[row];
}

/* In a tree, only the last steps count. */
static int compare_names(struct sorting *sorting, uint32_t a, uint32_t b)
{
    const struct result *result = sorting->result;
    if (!result_is_by_path(result) || result->query.tree)
        return strcmp(name_of(sorting, a), name_of(sorting, b));
    uint32_t *places = sorting->path_places =
        sorting->path_places ? sorting->path_places : order_paths(result);
    return (places[a] > places[b]) - (places[a] < places[b]);
}

static int compare_rows(const void *left, const void *right, void *context)
{
    struct sorting *sorting = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    const struct result *result = sorting->result;
    const struct result_row *rows = result->rows.items;
    int by_group = sorting->group_places[rows[a].group] < sorting->group_places[rows[b].group] ? -1 : 1;
    if (rows[a].group != rows[b].group && !result->query.mixes_groups)
        return by_group;
    if (rows[a].kind != rows[b].kind)
        return rows[a].kind < rows[b].kind ? -1 : 1;
    if (sorting->values[a] != sorting->values[b])
        return sorting->values[a] > sorting->values[b] ? -1 : 1;
    /* Callers go first, or `top` could choose a deep row, and show all that is above it. */
    const struct path_step *steps = result->steps.items;
    if (result->query.tree && steps[rows[a].step].depth != steps[rows[b].step].depth)
        return steps[rows[a].step].depth < steps[rows[b].step].depth ? -1 : 1;
    int order = compare_names(sorting, a, b);
    return order ? order : rows[a].group != rows[b].group ? by_group : a < b ? -1 : 1;
}

/* Returns every row's index, for free(): by group, then units by the key, the largest first, then the rest.
 */
static uint32_t *sort_rows(struct sorting *sorting)
{
    size_t count = sorting->result->rows.count;
    sorting->values = heap_zeroed(count, sizeof(double));
    sorting->names = heap_zeroed(count, sizeof(char *));
    uint32_t *order = heap_zeroed(count, sizeof *order);
    for (uint32_t row = 0; row < count; row++) {
        order[row] = row;
        sorting->values[row] = sort_value(sorting, row);
    }
    sorting->group_places = order_groups(sorting->result, sorting->metric);
    qsort_r(order, count, sizeof *order, compare_rows, sorting);
    for (size_t row = 0; row < count; row++)
        free(sorting->names[row]);
    free(sorting->names);
    free(sorting->path_places);
    free(sorting->values);
    free(sorting->group_places);
    return order;
}

bool result_keeps(const struct result *result, uint32_t row)
{
    const struct query *query = &result->query;
    if (result->rows.items[row].kind != ROW_UNIT || (!query->include && !query->exclude))
        return true;
    /* The slowest spans are kept by unit, so those of one path might not be among them. */
    AUTO_FREE char *name = result_name(result, row, !query->slowest);
    return filter_keeps(query->include, query->exclude, name);
}

enum {
    STEP_INCLUDED = 1,
    STEP_EXCLUDED = 2,
};

/* By step, for free(). In a tree of code, the filters test each name, and a match holds for all that it
 * calls.
 */
static uint8_t *filter_steps(const struct result *result)
{
    const struct query *query = &result->query;
    uint8_t *marks = heap_zeroed(result->steps.count, sizeof *marks);
    for (size_t number = 1; number < result->steps.count; number++) {
        const struct path_step *step = &result->steps.items[number];
        marks[number] = marks[step->caller] |
                        (filter_keeps(query->include, NULL, step->unit) ? STEP_INCLUDED : 0) |
                        (filter_keeps(NULL, query->exclude, step->unit) ? 0 : STEP_EXCLUDED);
    }
    return marks;
}

/* Marks the first `top` rows of each group that pass the filters, and in a tree their callers too. */
static bool *choose(struct result *result, const uint32_t *order)
{
    const struct query *query = &result->query;
    const struct result_row *rows = result->rows.items;
    bool *shown = heap_zeroed(result->rows.count, sizeof *shown);
    AUTO_FREE bool *cut = heap_zeroed(result->rows.count, sizeof *cut);
    AUTO_FREE uint64_t *taken = heap_zeroed(result->groups.count, sizeof *taken);
    AUTO_FREE uint8_t *marks = query->tree && result_is_by_code(result) ? filter_steps(result) : NULL;
    for (const uint32_t *row = order; row < order + result->rows.count; row++) {
        if (marks && rows[*row].step ? marks[rows[*row].step] != STEP_INCLUDED : !result_keeps(result, *row))
            continue;
        uint32_t group = query->mixes_groups ? 0 : rows[*row].group;
        cut[*row] = rows[*row].kind == ROW_UNIT && query->top && taken[group]++ >= query->top;
        for (uint32_t above = *row; !cut[*row] && above != NO_ROW && !shown[above];
             above = query->tree ? rows[above].parent : NO_ROW)
            shown[above] = true;
    }
    for (size_t row = 0; row < result->rows.count; row++)
        result->rows_cut += cut[row] && !shown[row];
    return shown;
}

/* Depth first, without recursion: spans nest thousands deep. */
static void add_tree(struct result *result, const uint32_t *order, const bool *shown)
{
    const struct result_row *rows = result->rows.items;
    size_t count = result->rows.count;
    AUTO_FREE uint32_t *first_child = heap_zeroed(count, sizeof *first_child);
    AUTO_FREE uint32_t *next_sibling = heap_zeroed(count, sizeof *next_sibling);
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
        *VECTOR_PUSH(&result->lines) = (struct result_line){row, indent};
        if (first_child[row] != NO_ROW) {
            row = first_child[row];
            indent++;
            continue;
        }
        for (; next_sibling[row] == NO_ROW && indent; indent--)
            row = rows[row].parent;
        row = next_sibling[row];
    }
}

char *result_arrange(struct result *result)
{
    bool tree = result->query.tree;
    struct sorting sorting = {result, .field = tree ? SORT_TOTAL : SORT_SELF};
    if (!parse_key(&sorting, result->query.sort) || asks_samples_for_calls(&sorting))
        return explain_keys(result);
    result->lines.count = result->rows_cut = 0;
    result->sort_metric = sorting.metric;
    result->sorts_by_percentile = sorting.field >= SORT_P50 && sorting.field <= SORT_P99;
    if (result->sorts_by_percentile && result->facts.runs.count)
        return heap_format("percentiles are those of one run; report a repeat, such as %s",
                           result->facts.runs.items[0]);
    AUTO_FREE uint32_t *order = sort_rows(&sorting);
    AUTO_FREE bool *shown = choose(result, order);
    if (tree)
        add_tree(result, order, shown);
    for (size_t i = 0; i < result->rows.count && !tree; i++)
        if (shown[order[i]])
            *VECTOR_PUSH(&result->lines) = (struct result_line){.row = order[i]};
    return NULL;
}
