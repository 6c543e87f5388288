#include "analysis/query/sort.h"

#include <stdlib.h>

static const char *const field_names[] = {"self", "total", "mean", "min",   "max",
                                          "p50",  "p90",   "p99",  "calls", "name"};

static bool parse_field(struct sort_key *key, const char *text, enum sort_field last)
{
    for (enum sort_field field = SORT_SELF; field <= last; field++) {
        if (strcmp(text, field_names[field]) == 0) {
            key->field = field;
            return true;
        }
    }
    return false;
}

char *sort_key_parse(struct sort_key *key, const char *text, const struct profile *profile,
                     const ratio_list *ratios, bool by_total)
{
    *key = (struct sort_key){.field = by_total ? SORT_TOTAL : SORT_SELF, .metric = COLUMN_TIME};
    if (!text || parse_field(key, text, SORT_NAME))
        return NULL;
    for (key->metric = 0; key->metric < profile->metrics.count; key->metric++) {
        const char *name = profile->metrics.items[key->metric].name;
        size_t length = strlen(name);
        if (strncmp(text, name, length) == 0 &&
            (!text[length] ||
             (text[length] == '.' &&
              parse_field(key, text + length + 1, key->metric == COLUMN_TIME ? SORT_P99 : SORT_MAX))))
            return NULL;
    }
    if (strcmp(text, wall_metric.name) == 0 || strcmp(text, "wall.total") == 0) {
        *key = (struct sort_key){.field = SORT_TOTAL, .metric = METRIC_WALL};
        return NULL;
    }
    VECTOR_EACH(ratio, ratios) {
        key->ratio = ratio;
        if (strcasecmp(text, ratio->name) == 0)
            return NULL;
    }

    char *names = NULL;
    VECTOR_EACH(metric, &profile->metrics)
        heap_append(&names, ", ", metric->name);
    VECTOR_EACH(ratio, ratios)
        heap_append(&names, ", ", ratio->name);
    char *error = heap_format(
        "cannot sort by '%s': use name, calls, wall or a metric of this run (%s), "
        "which may end in .self, .total, .mean, .min or .max, and time also in .p50, .p90 or .p99",
        text, names);
    free(names);
    return error;
}

/* What is not known comes last. */
static double sort_value(const struct rows *rows, uint32_t row, const struct sort_key *key)
{
    const struct row *about = &rows->rows.items[row];
    double value = -1;
    if (key->ratio)
        ratio_value(key->ratio, rows, row, key->field == SORT_SELF, &value);
    if (key->ratio || key->field >= SORT_CALLS)
        return key->field == SORT_CALLS ? (double)about->calls : value;

    uint64_t time_ns = 0;
    if (key->field >= SORT_P50)
        return rows_percentile(rows, row, percentiles[key->field - SORT_P50].percent, &time_ns)
                   ? (double)time_ns
                   : value;
    struct figure figure = rows_figure(rows, row, key->metric);
    if (figure.method == METHOD_UNAVAILABLE || (key->field >= SORT_MIN && !figure.has_extremes) ||
        (key->field == SORT_MEAN && !figure.calls))
        return value;
    const double values[] = {
        [SORT_SELF] = (double)figure.self + (key->metric == COLUMN_TIME ? (double)about->async_ns : 0),
        [SORT_TOTAL] = (double)figure.total,
        [SORT_MEAN] = (double)figure.total / (double)max_u64(figure.calls, 1),
        [SORT_MIN] = (double)figure.min,
        [SORT_MAX] = (double)figure.max,
    };
    return values[key->field];
}

struct sorting {
    const struct rows *rows;
    double *values;
    char **labels; /* made when first needed */
};

static const char *name_of(struct sorting *sorting, uint32_t row)
{
    if (!sorting->labels[row])
        sorting->labels[row] = rows_name(sorting->rows, row, sorting->rows->by_path);
    return sorting->labels[row];
}

static int compare(const void *left, const void *right, void *context)
{
    struct sorting *sorting = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    const struct row *rows = sorting->rows->rows.items;
    const struct root *roots = sorting->rows->profile->roots.items;
    if (rows[a].root != rows[b].root) {
        int order = strverscmp(roots[rows[a].root].key, roots[rows[b].root].key);
        return order ? order : rows[a].root < rows[b].root ? -1 : 1;
    }
    if (rows[a].kind != rows[b].kind)
        return rows[a].kind < rows[b].kind ? -1 : 1;
    if (sorting->values[a] != sorting->values[b])
        return sorting->values[a] > sorting->values[b] ? -1 : 1;
    return strcmp(name_of(sorting, a), name_of(sorting, b));
}

uint32_t *sort_rows(const struct rows *rows, const struct sort_key *key)
{
    size_t count = rows->rows.count;
    struct sorting sorting = {rows, heap_zeroed(count, sizeof(double)), heap_zeroed(count, sizeof(char *))};
    uint32_t *order = heap_zeroed(count, sizeof *order);
    for (uint32_t row = 0; row < count; row++) {
        order[row] = row;
        sorting.values[row] = sort_value(rows, row, key);
    }
    qsort_r(order, count, sizeof *order, compare, &sorting);
    for (size_t row = 0; row < count; row++)
        free(sorting.labels[row]);
    free(sorting.labels);
    free(sorting.values);
    return order;
}
