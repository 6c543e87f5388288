#include "analysis/rows.h"

#include <stdlib.h>

/* Below this share of the time on a counter, scaling up says nothing. */
#define LEAST_RUNNING_SHARE 0.05

static const char *const kind_suffixes[SPAN_KIND_COUNT] = {
    [SPAN_FINISHED] = "",          [SPAN_ASYNC] = "", [SPAN_OPEN] = " [open]", [SPAN_ASYNC_OPEN] = " [open]",
    [SPAN_PARTIAL] = " [partial]",
};

const char *method_name(enum method method)
{
    static const char *const names[] = {"unavailable", "exact", "derived", "estimated"};
    return names[method];
}

static struct tally *tallies_of(const struct rows *rows, uint32_t row)
{
    return rows->tallies.items + (size_t)row * rows->profile->column_count;
}

static uint32_t add_row(struct rows *rows, enum row_kind kind, uint32_t node)
{
    uint32_t root = rows->profile->nodes.items[node].root;
    *VECTOR_PUSH(&rows->rows) = (struct row){kind, root, node, NO_ROW, kind != ROW_UNIT, 0, 0};
    VECTOR_RESERVE(&rows->tallies, rows->rows.count * rows->profile->column_count);
    return (uint32_t)rows->rows.count - 1;
}

/* Async spans share a row with the others of their unit. */
static enum span_kind shown_kind(enum span_kind kind)
{
    return kind == SPAN_ASYNC ? SPAN_FINISHED : kind == SPAN_ASYNC_OPEN ? SPAN_OPEN : kind;
}

static uint64_t row_key(const struct rows *rows, const struct node *node, enum span_kind kind)
{
    return (uint64_t)(rows->by_path ? node->parent : node->root) << 32 |
           (node->unit * SPAN_KIND_COUNT + kind);
}

static void add_node(struct rows *rows, struct map *index, uint32_t number)
{
    const struct profile *profile = rows->profile;
    const struct node *node = &profile->nodes.items[number];
    uint64_t key = row_key(rows, node, shown_kind(node->kind));
    uint32_t row = map_get(index, key) - 1;
    if (row == NO_ROW) {
        row = add_row(rows, ROW_UNIT, number);
        map_put(index, key, row + 1);
    }
    const struct tally *from = profile_tallies(profile, number);
    rows->rows.items[row].calls += (uint64_t)node->calls;
    if (node->kind != shown_kind(node->kind)) {
        rows->rows.items[row].async_calls += (uint64_t)node->calls;
        rows->rows.items[row].async_ns += from[COLUMN_TIME].total;
    }
    struct tally *outside = tallies_of(rows, 2 * node->root);
    for (uint32_t column = 0; column < profile->column_count; column++) {
        tally_merge(&tallies_of(rows, row)[column], &from[column]);
        outside[column].self = outside[column].total = outside[column].once =
            excess(outside[column].self, from[column].self);
    }
}

static void link_parents(struct rows *rows, const struct map *index)
{
    const struct node *nodes = rows->profile->nodes.items;
    VECTOR_EACH(row, &rows->rows)
        for (uint32_t above = nodes[row->node].parent; nodes[above].depth && row->parent == NO_ROW;
             above = nodes[above].parent)
            for (enum span_kind kind = SPAN_FINISHED; kind <= SPAN_PARTIAL && row->parent == NO_ROW; kind++)
                row->parent = map_get(index, row_key(rows, &nodes[above], kind)) - 1;
}

void rows_build(struct rows *rows, const struct profile *profile, bool by_path)
{
    *rows = (struct rows){.profile = profile, .by_path = by_path};
    /* [outside] starts as all of its root, and gives up the self of each unit. */
    VECTOR_EACH(root, &profile->roots) {
        uint32_t outside = add_row(rows, ROW_OUTSIDE, root->node);
        uint32_t all = add_row(rows, ROW_ALL, root->node);
        for (uint32_t column = 0; column < profile->column_count; column++) {
            const struct tally *whole = &profile_tallies(profile, root->node)[column];
            struct tally tally = {
                .measured = whole->measured != 0, .total = whole->total, .once = whole->total};
            tallies_of(rows, all)[column] = tally;
            tally.self = tally.total;
            tallies_of(rows, outside)[column] = tally;
        }
    }
    struct map index = {0};
    for (uint32_t number = 1; number < profile->nodes.count; number++)
        if (profile->nodes.items[number].depth && profile->nodes.items[number].calls > 0)
            add_node(rows, &index, number);
    if (by_path)
        link_parents(rows, &index);
    map_free(&index);
}

void rows_free(struct rows *rows)
{
    free(rows->rows.items);
    free(rows->tallies.items);
}

static uint64_t scaled(uint64_t value, double factor)
{
    double result = (double)value * factor + 0.5;
    return result < (double)INT64_MAX ? (uint64_t)result : INT64_MAX;
}

static double running_share(uint64_t enabled_ns, uint64_t missed_ns)
{
    return missed_ns ? (double)excess(enabled_ns, missed_ns) / (double)max_u64(enabled_ns, 1) : 1;
}

static void estimate(struct figure *figure, double total_share, double self_share)
{
    if (total_share == 1 && self_share == 1)
        return;
    if (total_share < LEAST_RUNNING_SHARE) {
        *figure = (struct figure){.method = METHOD_UNAVAILABLE};
        return;
    }
    figure->method = METHOD_ESTIMATED;
    figure->total = scaled(figure->total, 1 / total_share);
    figure->self =
        min_u64(scaled(figure->self, 1 / (self_share < LEAST_RUNNING_SHARE ? total_share : self_share)),
                figure->total);
    figure->has_extremes = figure->has_interval = false;
}

static void allow_for_multiplexing(const struct rows *rows, uint32_t row, const struct metric *metric,
                                   struct figure *figure)
{
    if (metric->has_total) {
        double share = running_share(metric->total_enabled_ns, metric->total_missed_ns);
        estimate(figure, share, share);
        return;
    }
    const struct tally *enabled = &tallies_of(rows, row)[profile_enabled_column(rows->profile)];
    const struct tally *missed = &tallies_of(rows, row)[profile_missed_column(rows->profile)];
    estimate(figure, running_share(enabled->total, missed->total),
             running_share(enabled->self, missed->self));
}

struct figure rows_figure(const struct rows *rows, uint32_t row, uint32_t column)
{
    const struct metric *metric = &rows->profile->metrics.items[column];
    const struct row *about = &rows->rows.items[row];
    const struct tally *tally = &tallies_of(rows, row)[column];
    if (!tally->measured)
        return (struct figure){.method = METHOD_UNAVAILABLE};

    uint64_t total = rows->by_path ? tally->total : tally->once;
    struct figure figure = {
        .method = metric->derived ? METHOD_DERIVED : METHOD_EXACT,
        .measured = tally->measured,
        .total = total,
        .self = tally->self,
        .has_extremes = about->kind == ROW_UNIT,
        .min = tally->min,
        .max = tally->max,
        .has_interval = !metric->derived,
        .low = total,
        .high = total,
    };
    /* Async spans count no events, so nothing is missing for them. */
    uint64_t countable = about->calls - about->async_calls;
    if (column != COLUMN_TIME && tally->measured < countable) {
        figure.method = METHOD_ESTIMATED;
        figure.total = scaled(figure.total, (double)countable / (double)tally->measured);
        figure.self = scaled(figure.self, (double)countable / (double)tally->measured);
        figure.has_extremes = figure.has_interval = false;
    }
    if (metric->on_core_pmu && metric->available)
        allow_for_multiplexing(rows, row, metric, &figure);
    return figure;
}

typedef VECTOR(char) characters;

static void add_text(characters *label, const char *text, bool in_path)
{
    for (; *text; text++) {
        if (in_path && *text == ';')
            *VECTOR_PUSH(label) = '\\';
        *VECTOR_PUSH(label) = *text;
    }
}

char *rows_label(const struct rows *rows, uint32_t row, bool whole_path)
{
    const struct profile *profile = rows->profile;
    const struct row *about = &rows->rows.items[row];
    if (about->kind != ROW_UNIT)
        return heap_format(about->kind == ROW_ALL ? "[all]" : "[outside]");

    const struct node *node = &profile->nodes.items[about->node];
    uint32_t count = whole_path ? node->depth : 1;
    const char **names = heap_zeroed(count, sizeof *names);
    const struct node *step = node;
    for (uint32_t i = count; i--; step = &profile->nodes.items[step->parent])
        names[i] = profile->units.strings.items[step->unit];

    characters label = {0};
    for (uint32_t i = 0; i < count; i++) {
        add_text(&label, i ? ";" : "", false);
        add_text(&label, strcmp(names[i], "[all]") == 0 || strcmp(names[i], "[outside]") == 0 ? "\\" : "",
                 false);
        add_text(&label, names[i], whole_path);
    }
    add_text(&label, kind_suffixes[node->kind], false);
    *VECTOR_PUSH(&label) = '\0';
    free(names);
    return label.items;
}
