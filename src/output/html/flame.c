/* A flame graph: the widest paths or stacks, each as wide as the selves of all those that start with it. */
#include <math.h>
#include <stdlib.h>

#include "format/archive/packed_array.h"
#include "output/html/parts.h"

#define FRAMES_MAX 20000
#define LEVELS_MAX 500

struct frame {
    uint32_t caller;
    uint32_t depth; /* 0 for the whole, and for a row that is not drawn */
    uint32_t step;
};

/* There is a column for each metric, and by unit one more for the time of async spans and dispatches. */
struct flame {
    const struct result *paths;
    struct result_group whole; /* its first group */
    uint32_t column_count;
    VECTOR(struct frame) frames; /* one for each row; then by code, one for each path of spans */
    struct map span_frames;      /* by step */
    row_list outermost_first;
    struct packed_array widths;       /* by frame: one for each column */
    uint64_t *unmeasured;             /* paths, for each column */
    row_list order;                   /* the widest first, so that a caller comes before what it calls */
    json_t *zero_cells[METHOD_COUNT]; /* most are one of these */
};

static uint64_t *widths_of(const struct flame *flame, uint32_t frame)
{
    return packed_at(&flame->widths, frame);
}

static struct figure figure_of(const struct flame *flame, uint32_t frame, uint32_t column)
{
    const struct result *paths = flame->paths;
    if (frame >= paths->rows.count)
        return (struct figure){.method = METHOD_SAMPLED, .total = widths_of(flame, frame)[column]};
    if (column == paths->wall)
        return (struct figure){.method = METHOD_EXACT,
                               .total = widths_of(flame, frame)[column],
                               .self = paths->rows.items[frame].async_ns};
    struct figure figure = result_figure(paths, frame, column);
    /* Shares are of this total, and [idle] is not drawn. */
    if (frame == flame->whole.all && flame->whole.idle != NO_ROW)
        figure.total = excess(figure.total, result_figure(paths, flame->whole.idle, column).total);
    return figure;
}

/* The frame that a group's outermost rows are under. Where it is of no span, its [all] stands for [outside].
 */
static uint32_t frame_of_group(struct flame *flame, const struct result_group *group)
{
    const struct path_step *steps = flame->paths->steps.items;
    if (!group->spans_step) {
        flame->frames.items[group->all] =
            (struct frame){flame->whole.all, .depth = group->all != flame->whole.all};
        return group->all;
    }
    for (uint32_t step = group->spans_step; step && !map_get(&flame->span_frames, step);
         step = steps[step].caller) {
        uint32_t frame = (uint32_t)flame->frames.count;
        uint32_t known = map_get(&flame->span_frames, steps[step].caller);
        /* A caller that is new is added next. */
        uint32_t caller = !steps[step].caller ? flame->whole.all : known ? known : frame + 1;
        *VECTOR_PUSH(&flame->frames) = (struct frame){caller, steps[step].depth, step};
        map_put(&flame->span_frames, step, frame);
    }
    return map_get(&flame->span_frames, group->spans_step);
}

static void add_frames(struct flame *flame)
{
    const struct result *paths = flame->paths;
    VECTOR_RESERVE(&flame->frames, flame->frames.count = paths->rows.count);
    for (uint32_t row = 0; row < paths->rows.count; row++) {
        const struct result_row *about = &paths->rows.items[row];
        if (about->kind > ROW_OUTSIDE)
            continue;
        uint32_t base = frame_of_group(flame, result_group_of(paths, row));
        uint32_t depth = (uint32_t)max_u64(paths->steps.items[about->step].depth, 1);
        flame->frames.items[row] = (struct frame){about->parent == NO_ROW ? base : about->parent,
                                                  flame->frames.items[base].depth + depth, about->step};
    }
    AUTO_FREE double *scores = heap_zeroed(flame->frames.count, sizeof *scores);
    for (uint32_t frame = 0; frame < flame->frames.count; frame++)
        scores[frame] = flame->frames.items[frame].depth ? 1.0 / flame->frames.items[frame].depth : -1;
    flame->outermost_first = html_order(scores, flame->frames.count);
}

static void add_up_widths(struct flame *flame)
{
    packed_grow(&flame->widths, flame->frames.count, flame->column_count * sizeof(uint64_t));
    flame->unmeasured = heap_zeroed(flame->column_count, sizeof *flame->unmeasured);
    for (size_t i = flame->outermost_first.count; i--;) {
        uint32_t frame = flame->outermost_first.items[i];
        for (uint32_t column = 0; column < flame->column_count; column++) {
            struct figure figure = figure_of(flame, frame, column);
            flame->unmeasured[column] += frame != flame->whole.outside && figure.method == METHOD_UNAVAILABLE;
            widths_of(flame, frame)[column] += figure.self;
            widths_of(flame, flame->frames.items[frame].caller)[column] += widths_of(flame, frame)[column];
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
        scores[i] = flame->frames.items[rows->items[i]].depth > LEVELS_MAX ? -1 : scores[i];
    }
    flame->order = html_order(scores, rows->count);
    VECTOR_EACH(place, &flame->order)
        *place = rows->items[*place];
}

static uint32_t name_frame(const struct flame *flame, uint32_t frame, struct html_names *names)
{
    const struct result *paths = flame->paths;
    if (frame >= paths->rows.count) {
        AUTO_FREE char *unit =
            path_name(&paths->steps.items[flame->frames.items[frame].step].unit, 1, false, SPANS_ENDED);
        return html_names_add(names, unit, NULL);
    }
    return paths->rows.items[frame].kind == ROW_ALL && frame != flame->whole.all
               ? html_names_add(names, OUTSIDE_KEY, NULL)
               : html_names_add_row(names, paths, frame);
}

static json_t *describe_frame(const struct flame *flame, uint32_t frame, uint32_t caller,
                              struct html_names *names)
{
    const struct result *paths = flame->paths;
    bool has_calls = !result_is_by_code(paths) && paths->rows.items[frame].kind == ROW_UNIT;
    json_t *described = json_pack("[i i o]", (int)caller, (int)name_frame(flame, frame, names),
                                  number_value(has_calls, has_calls ? paths->rows.items[frame].calls : 0));
    for (uint32_t column = 0; column < flame->column_count; column++) {
        struct figure figure = figure_of(flame, frame, column);
        uint64_t width = widths_of(flame, frame)[column];
        if (!width && !figure.total && !figure.self) {
            json_array_append(described, flame->zero_cells[figure.method]);
            continue;
        }
        json_t *cell =
            json_pack("[i o o]", figure.method, number_value(true, width), number_value(true, figure.self));
        bool has_interval = figure.method == METHOD_SAMPLED && figure.has_interval && width;
        if (figure.total != width || has_interval)
            json_array_append_new(cell, number_value(figure.total != width, figure.total));
        if (has_interval) {
            json_array_append_new(cell, number_value(true, figure.low));
            json_array_append_new(cell, number_value(true, figure.high));
        }
        json_array_append_new(described, cell);
    }
    return described;
}

static json_t *build_flame(const void *context, size_t count)
{
    const struct flame *flame = context;
    AUTO_FREE uint32_t *places = heap_zeroed(flame->frames.count, sizeof *places);
    struct html_names names = {0};
    json_t *frames = json_pack("[o]", describe_frame(flame, flame->whole.all, 0, &names));
    for (uint32_t i = 0; i < count; i++) {
        uint32_t frame = flame->order.items[i];
        places[frame] = i + 1;
        json_array_append_new(
            frames, describe_frame(flame, frame, places[flame->frames.items[frame].caller], &names));
    }
    json_t *unmeasured = json_array();
    for (uint32_t column = 0; column < flame->column_count; column++)
        json_array_append_new(unmeasured, number_value(true, flame->unmeasured[column]));
    return json_pack("{s:o, s:o, s:o, s:o, s:i}", "names", html_names_finish(&names), "frames", frames,
                     "unmeasured", unmeasured, "folded",
                     number_value(true, flame->outermost_first.count - count), "depthMax", LEVELS_MAX);
}

json_t *html_flame(const struct result *paths, size_t bytes)
{
    struct flame flame = {paths, paths->groups.items[0],
                          .column_count = paths->wall + !result_is_by_code(paths)};
    add_frames(&flame);
    add_up_widths(&flame);
    order_by_width(&flame);
    for (int method = 0; method < METHOD_COUNT; method++)
        flame.zero_cells[method] = json_pack("[i i i]", method, 0, 0);
    json_t *described = html_fit(build_flame, &flame, min_u64(flame.order.count, FRAMES_MAX), bytes);
    for (int method = 0; method < METHOD_COUNT; method++)
        json_decref(flame.zero_cells[method]);
    free(flame.order.items);
    free(flame.unmeasured);
    packed_free(&flame.widths);
    free(flame.outermost_first.items);
    free(flame.frames.items);
    map_free(&flame.span_frames);
    return described;
}
