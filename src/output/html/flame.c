/* The flame graph: the widest paths, each as wide as the selves of all the paths that start with it. */
#include <math.h>
#include <stdlib.h>

#include "output/html/parts.h"

#define FRAMES_MAX 20000
#define LEVELS_MAX 500

/* There is a column for each metric, and then one for the time of async spans and dispatches. */
struct flame {
    const struct result *paths;
    struct result_group whole; /* its one group */
    uint32_t column_count;
    row_list outermost_first;
    uint64_t *widths;
    uint64_t *unmeasured; /* paths, for each column */
    row_list order;       /* the widest first, so that a caller comes before what it calls */
};

static uint32_t depth_of(const struct flame *flame, uint32_t row)
{
    return flame->paths->steps.items[flame->paths->rows.items[row].step].depth;
}

static uint32_t caller_of(const struct flame *flame, uint32_t row)
{
    uint32_t parent = flame->paths->rows.items[row].parent;
    return parent == NO_ROW ? flame->whole.all : parent;
}

static uint64_t *widths_of(const struct flame *flame, uint32_t row)
{
    return flame->widths + (size_t)row * flame->column_count;
}

static struct figure figure_of(const struct flame *flame, uint32_t row, uint32_t column)
{
    if (column + 1 == flame->column_count)
        return (struct figure){.method = METHOD_EXACT,
                               .total = widths_of(flame, row)[column],
                               .self = flame->paths->rows.items[row].async_ns};
    struct figure figure = result_figure(flame->paths, row, column);
    /* Shares are of this total, and [idle] is not drawn. */
    if (row == flame->whole.all && flame->whole.idle != NO_ROW)
        figure.total = excess(figure.total, result_figure(flame->paths, flame->whole.idle, column).total);
    return figure;
}

static void order_by_depth(struct flame *flame)
{
    AUTO_FREE double *scores = heap_zeroed(flame->paths->rows.count, sizeof *scores);
    for (uint32_t row = 0; row < flame->paths->rows.count; row++)
        scores[row] =
            flame->paths->rows.items[row].kind > ROW_OUTSIDE ? -1 : 1 / (1.0 + depth_of(flame, row));
    flame->outermost_first = html_order(scores, flame->paths->rows.count);
}

static void add_up_widths(struct flame *flame)
{
    flame->widths = heap_zeroed(flame->paths->rows.count * flame->column_count, sizeof *flame->widths);
    flame->unmeasured = heap_zeroed(flame->column_count, sizeof *flame->unmeasured);
    for (size_t i = flame->outermost_first.count; i--;) {
        uint32_t row = flame->outermost_first.items[i];
        for (uint32_t column = 0; column < flame->column_count; column++) {
            struct figure figure = figure_of(flame, row, column);
            flame->unmeasured[column] += row != flame->whole.outside && figure.method == METHOD_UNAVAILABLE;
            widths_of(flame, row)[column] += figure.self;
            widths_of(flame, caller_of(flame, row))[column] += widths_of(flame, row)[column];
        }
    }
}

/* A path's score is its largest share of any column. Ties stay outermost first. */
static void order_by_width(struct flame *flame)
{
    const row_list *rows = &flame->outermost_first;
    AUTO_FREE double *scores = heap_zeroed(rows->count, sizeof *scores);
    for (size_t i = 0; i < rows->count; i++) {
        for (uint32_t column = 0; column < flame->column_count; column++)
            scores[i] = fmax(scores[i], (double)widths_of(flame, rows->items[i])[column] /
                                            (double)max_u64(widths_of(flame, flame->whole.all)[column], 1));
        scores[i] = depth_of(flame, rows->items[i]) > LEVELS_MAX ? -1 : scores[i];
    }
    flame->order = html_order(scores, rows->count);
    VECTOR_EACH(place, &flame->order)
        *place = rows->items[*place];
}

/* `names` numbers each name, as the page will see it. */
static json_t *describe_frame(const struct flame *flame, uint32_t row, uint32_t caller,
                              struct string_set *names)
{
    const struct result_row *about = &flame->paths->rows.items[row];
    json_t *name = html_row_name(flame->paths, row);
    json_t *frame = json_pack("[i i o]", (int)caller, (int)string_set_add(names, json_string_value(name)),
                              number_value(about->kind == ROW_UNIT, about->calls));
    json_decref(name);
    for (uint32_t column = 0; column < flame->column_count; column++) {
        struct figure figure = figure_of(flame, row, column);
        uint64_t width = widths_of(flame, row)[column];
        json_t *cell =
            json_pack("[i o o]", figure.method, number_value(true, width), number_value(true, figure.self));
        if (figure.total != width)
            json_array_append_new(cell, number_value(true, figure.total));
        json_array_append_new(frame, cell);
    }
    return frame;
}

static json_t *build_flame(const void *context, size_t count)
{
    const struct flame *flame = context;
    AUTO_FREE uint32_t *frame_of_row = heap_zeroed(flame->paths->rows.count, sizeof *frame_of_row);
    struct string_set numbers = {0};
    json_t *frames = json_pack("[o]", describe_frame(flame, flame->whole.all, 0, &numbers));
    for (uint32_t i = 0; i < count; i++) {
        uint32_t row = flame->order.items[i];
        frame_of_row[row] = i + 1;
        json_array_append_new(frames,
                              describe_frame(flame, row, frame_of_row[caller_of(flame, row)], &numbers));
    }
    json_t *names = text_array(numbers.strings.items, numbers.strings.count);
    json_t *unmeasured = json_array();
    for (uint32_t column = 0; column < flame->column_count; column++)
        json_array_append_new(unmeasured, number_value(true, flame->unmeasured[column]));
    string_set_free(&numbers);
    return json_pack("{s:o, s:o, s:o, s:o, s:i}", "names", names, "frames", frames, "unmeasured", unmeasured,
                     "folded", number_value(true, flame->outermost_first.count - count), "depthMax",
                     LEVELS_MAX);
}

json_t *html_flame(const struct result *paths)
{
    struct flame flame = {paths, paths->groups.items[0], .column_count = paths->wall + 1};
    order_by_depth(&flame);
    add_up_widths(&flame);
    order_by_width(&flame);
    json_t *described = html_fit(build_flame, &flame, min_u64(flame.order.count, FRAMES_MAX), FLAME_BYTES);
    free(flame.order.items);
    free(flame.unmeasured);
    free(flame.widths);
    free(flame.outermost_first.items);
    return described;
}
