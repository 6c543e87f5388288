/* A run as the source of a result table. */
#include "analysis/query/query.h"

#include <stdlib.h>

#include "analysis/load/load.h"
#include "analysis/query/rows.h"
#include "analysis/query/unit_samples.h"
#include "base/clock.h"
#include "base/warnings/codes.h"

struct source {
    struct profile profile;
    struct rows rows;
    struct code_rows code; /* the samples of each row, whether it is code or a unit */
};

static const struct rows *rows_of(const struct result *result)
{
    return &((const struct source *)result->state)->rows;
}

static struct figure figure_of(const struct result *result, uint32_t row, uint32_t metric)
{
    const struct source *source = result->state;
    if (result_is_by_code(result))
        return code_rows_figure(&source->code, row, metric);
    const struct profile *profile = &source->profile;
    const struct result_row *about = &result->rows.items[row];
    if (metric >= profile->metrics.count && metric < result->wall)
        return code_rows_figure(&source->code, row,
                                SAMPLED_OFF_CPU + metric - (uint32_t)profile->metrics.count);
    struct figure figure =
        rows_figure(&source->rows, about->source, metric == result->wall ? METRIC_WALL : metric);
    if (UNLIKELY(profile->roots.items[about->group].is_only_sampled) &&
        metric_is_cpu_time(&result->metrics.items[metric])) {
        struct figure sampled = code_rows_figure(&source->code, row, SAMPLED_CPU);
        sampled.total = figure.total;
        sampled.self = figure.self;
        sampled.low = min_u64(sampled.low, figure.total);
        return sampled;
    }
    return figure;
}

static enum method ratio_of(const struct result *result, uint32_t row, const struct ratio *ratio,
                            bool of_self, double *value)
{
    return ratio_value(ratio, rows_of(result), result->rows.items[row].source, of_self, value);
}

static void free_source(void *state)
{
    struct source *source = state;
    rows_free(&source->rows);
    free(source->code.rows.items);
    profile_free(&source->profile);
    free(source);
}

static void each_part(const struct result *whole, part_visitor *visit, void *context);

static const struct result_source of_run = {figure_of, ratio_of, each_part, free_source};

/* By node, for free(): whether its unit runs directly inside one that other threads assist. */
static bool *find_inside_assisted(const struct profile *profile)
{
    const struct node *nodes = profile->tree.nodes.items;
    AUTO_FREE bool *assisted = heap_zeroed(profile->units.strings.count, sizeof *assisted);
    AUTO_FREE bool *inside = heap_zeroed(profile->units.strings.count, sizeof *inside);
    for (uint32_t number = 1; number < profile->tree.nodes.count; number++)
        for (size_t column = 0; nodes[number].kind == SPAN_ASSIST && column < profile->metrics.count;
             column++)
            assisted[nodes[number].unit] |= profile_tallies(profile, number)[column].self != 0;
    VECTOR_EACH(node, &profile->tree.nodes)
        if (node->depth > 1 && assisted[nodes[node->parent].unit])
            inside[node->unit] = true;
    bool *by_node = heap_zeroed(profile->tree.nodes.count, sizeof *by_node);
    for (uint32_t number = 1; number < profile->tree.nodes.count; number++)
        by_node[number] = inside[nodes[number].unit];
    return by_node;
}

/* A group is a root of the profile, and a step is a node, under the same numbers. */
static void add_groups_and_steps(struct result *result, const struct profile *profile)
{
    VECTOR_EACH(root, &profile->roots)
        memcpy(result_add_group(result, root->heading)->keys, root->keys, sizeof root->keys);
    const struct node *nodes = profile->tree.nodes.items;
    VECTOR_EACH(node, &profile->tree.nodes)
        *VECTOR_PUSH(&result->steps) =
            node->depth
                ? (struct path_step){profile->units.strings.items[node->unit],
                                     nodes[node->parent].depth ? node->parent : 0, .depth = node->depth}
                : (struct path_step){.unit = ""};
}

static void add_rows(struct result *result, const struct rows *rows, const bool *is_inside_assisted)
{
    const struct profile *profile = rows->profile;
    AUTO_FREE uint32_t *shown = heap_zeroed(rows->rows.count, sizeof *shown);
    for (uint32_t number = 0; number < rows->rows.count; number++) {
        const struct row *row = rows_at(rows, number);
        if (!row->repeats && !root_is_negligible(&profile->roots.items[row->shown.group]))
            shown[number] = result_add_row(result, row->shown);
    }
    VECTOR_EACH(row, &result->rows) {
        row->parent = row->parent == NO_ROW ? NO_ROW : shown[row->parent];
        row->is_inside_assisted = row->step && is_inside_assisted[row->step];
    }
    VECTOR_EACH(span, &profile->slowest)
        *VECTOR_PUSH(&result->spans) =
            (struct single_span){shown[rows->row_of_node[span->node]], span->start_ns, span->time_ns};
}

/* The tree is as large as the rows, so it goes before they are made, unless it is small and may be needed. */
static void build_units(struct result *result, struct source *source)
{
    struct profile *profile = &source->profile;
    bool by_path = result_is_by_path(result);
    rows_build(&source->rows, profile, by_path, result->query.keeps_passes_apart);
    VECTOR_EACH(metric, &profile->metrics)
        *VECTOR_PUSH(&result->metrics) = *metric;
    result->ratios = ratios_find(profile);
    add_groups_and_steps(result, profile);
    bool has_samples = profile->facts.samples.were_read &&
                       (profile_is_by(profile, BY_PROCESS) || query_sorts_by_waits(&result->query));
    AUTO_FREE uint32_t *sample_keys = has_samples ? unit_samples_keys(profile, by_path) : NULL;
    AUTO_FREE bool *is_inside_assisted = find_inside_assisted(profile);
    if (!result->query.is_asked_again || profile->tree.nodes.count >= PACKED_FROM_ITEMS)
        profile_drop_tree(profile);
    add_rows(result, &source->rows, is_inside_assisted);
    if (has_samples)
        unit_samples_build(&source->code, profile, result, sample_keys);
    for (enum sampled_metric wait = SAMPLED_OFF_CPU;
         wait < SAMPLED_METRIC_COUNT && has_samples && query_sorts_by_waits(&result->query); wait++)
        *VECTOR_PUSH(&result->metrics) = sampled_metric(wait);
}

static struct source *start(struct result *result, const struct query *query)
{
    *result =
        (struct result){.query = *query, .source = &of_run, .state = heap_zeroed(1, sizeof(struct source))};
    result->query.by.divisions |= query->tree ? BY_PATH : 0;
    return result->state;
}

/* `profile` is the source's own, or for query_code() another table's. */
static void build(struct result *result, const struct profile *profile)
{
    struct source *source = result->state;
    unsigned of_rows = result->query.by.divisions & BY_ROW;
    result->by = grouping_without(&profile->by, BY_ROW);
    grouping_add(&result->by, &(struct dimension){.divisions = of_rows});
    result->by.divisions |= of_rows;
    result->facts = profile->facts;
    if (result_is_by_code(result))
        code_rows_build(&source->code, profile, result);
    else
        build_units(result, source);
    result->wall = (uint32_t)result->metrics.count;
    *VECTOR_PUSH(&result->metrics) = (struct metric){WALL_METRIC, .generic = "time", .note = "",
                                                     .unit = "",  .available = true, .is_elapsed = true};
}

static void each_part(const struct result *whole, part_visitor *visit, void *context)
{
    const struct profile *profile = &((const struct source *)whole->state)->profile;
    struct host_queue queue;
    free(load_open_queue(&queue, profile, &whole->query));
    while (host_queue_has_more(&queue)) {
        struct result part;
        struct source *source = start(&part, &whole->query);
        profile_load_part(&source->profile, profile, &whole->query, &queue);
        estimates_build(&source->profile);
        profile_drop_indices(&source->profile);
        build(&part, &source->profile);
        if (whole->lines.count)
            free(result_arrange(&part));
        visit(context, &part);
        result_free(&part);
    }
    host_queue_close(&queue);
}

/* The grouping of the whole table. Where it has parts, that is what the parts have in common, so that they
 * can be compared. No two ranks have the same thread or device. */
static struct grouping grouping_of_whole(const struct grouping *by)
{
    return by->divisions & BY_JOB_PART ? grouping_without(by, BY_JOB_PART | BY_PROCESS | BY_DEVICE) : *by;
}

/* Spans that are gone would pass for time outside spans, so the window starts where the detail is whole. */
static char *narrow_window(struct result *result, const char *directory, struct query *of_whole)
{
    struct profile *profile = &((struct source *)result->state)->profile;
    uint64_t from_ns = profile->detail_from_ns;
    double from_s = (double)from_ns / NS_PER_S;
    if (of_whole->by.across_runs)
        return heap_format("--max-size has dropped the detail of %s before %.3f s; give a later --from",
                           directory, from_s);
    result->query.from_ns = of_whole->from_ns = of_whole->to_ns ? min_u64(from_ns, of_whole->to_ns) : from_ns;
    profile_free(profile);
    char *error = profile_load(profile, directory, of_whole);
    profile_damaged(profile, WARN_WINDOW_LACKS_DETAIL, from_s);
    return error;
}

char *query_run(struct result *result, const char *directory, const struct query *query)
{
    struct source *source = start(result, query);
    struct query of_whole = *query;
    of_whole.by = grouping_of_whole(&query->by);
    char *error = profile_load(&source->profile, directory, &of_whole);
    if (error)
        return error;
    const struct run_facts *facts = &source->profile.facts;
    if (facts->wall_ns && query->from_ns >= facts->wall_ns)
        return heap_format("--from is too late for %s: the command %s for only %.3f s", directory,
                           facts->is_running ? "has run" : "ran", (double)facts->wall_ns / NS_PER_S);
    if ((query->by.divisions & BY_CODE || query_sorts_by_waits(query)) && query_reads_samples(query) &&
        !facts->samples.were_read)
        return heap_format(
            "%s has no stack samples, so it has no functions, lines or off-cpu time; record it with 'ergon "
            "run', without --no-stacks",
            directory);
    if (source->profile.detail_from_ns && (error = narrow_window(result, directory, &of_whole)))
        return error;
    estimates_build(&source->profile);
    profile_drop_indices(&source->profile);
    string_set_add_all(&result->warnings, &source->profile.warnings);
    if (!(query->by.divisions & BY_CODE))
        warn_of_rotation(&result->warnings, &source->profile);
    build(result, &source->profile);
    if (query->slowest)
        slowest_gather(result);
    return NULL;
}

char *query_again(struct result *result, const struct query *query)
{
    struct source *source = result->state;
    if (!source->profile.tree.nodes.count) {
        AUTO_FREE char *directory = heap_copy(result->facts.directory, SIZE_MAX);
        result_free(result);
        return query_run(result, directory, query);
    }
    struct result next = {*query, .warnings = result->warnings, .source = &of_run, .state = source};
    result->source = NULL;
    result->warnings = (struct string_set){0};
    result_free(result);
    rows_free(&source->rows);
    free(source->code.rows.items);
    source->code = (struct code_rows){0};
    source->rows = (struct rows){0};
    *result = next;
    build(result, &source->profile);
    return NULL;
}

void query_code(struct result *code, const struct result *units, const struct query *query)
{
    start(code, query);
    build(code, &((const struct source *)units->state)->profile);
}
