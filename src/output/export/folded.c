/* Flame-graph input: a line for each path or sampled stack, with its self of one metric. */
#include <stdlib.h>

#include "analysis/query/query.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"
#include "output/bulk_writer.h"
#include "output/export/export.h"
#include "output/report/long_form.h"

/* The time of async spans and dispatches, which is in no self time. */
#define ASYNC_METRIC "async-time"

struct folding {
    struct export_request *request;
    struct bulk_writer writer;
    struct result whole;
    const struct result *paths; /* the part of it that is being written */
    char **frames;              /* by its steps */
    bool has_spans;
    bool starts_line;
    uint32_t metric;
    bool is_async;
    uint64_t lines;
    uint64_t unknown;
    bool has_async;
    unsigned methods; /* a bit for each */
};

/* Whether a reader would take the character at `rest` for more than a part of the name. */
static bool is_special(const char *name, const char *rest)
{
    switch (*rest) {
    case ';':
        return true;
    case '\\':
        return rest[1] == 'x';
    case '#': /* a comment */
        return rest == name;
    case ' ': /* trimmed, or before a second count */
        return rest == name || !rest[1 + strspn(rest + 1, "0123456789.")];
    case '[': /* ergon's marks, and flamegraph.pl's, such as _[k] */
        return strcmp(rest, "[outside]") == 0 || strcmp(rest, "[open]") == 0 ||
               strcmp(rest, "[partial]") == 0 ||
               (rest != name && rest[-1] == '_' && rest[1] && strcmp(rest + 2, "]") == 0);
    default:
        return false;
    }
}

static char *frame_of(const char *name)
{
    AUTO_FREE char *marked = heap_zeroed(TEXT_ESCAPE_GROWTH * strlen(name) + 1, 1);
    char *out = marked;
    for (const char *rest = name; *rest; rest++) {
        if (is_special(name, rest))
            out += snprintf(out, TEXT_ESCAPE_GROWTH + 1, "\\x%02x", *rest);
        else
            *out++ = *rest;
    }
    return heap_escape(name[0] ? marked : "\\x00", TEXT_TERMINAL);
}

static void put(struct folding *folding, const char *text)
{
    bulk_write(&folding->writer, text, strlen(text));
}

static void put_frame(struct folding *folding, const char *frame)
{
    put(folding, folding->starts_line ? "" : ";");
    put(folding, frame);
    folding->starts_line = false;
}

static void put_steps(struct folding *folding, uint32_t last)
{
    const struct path_step *steps = folding->paths->steps.items;
    uint32_t depth = steps[last].depth;
    AUTO_FREE const char **frames = heap_zeroed(depth, sizeof *frames);
    for (uint32_t step = last; step; step = steps[step].caller) {
        if (!folding->frames[step])
            folding->frames[step] = frame_of(steps[step].unit);
        frames[steps[step].depth - 1] = folding->frames[step];
    }
    for (uint32_t i = 0; i < depth; i++)
        put_frame(folding, frames[i]);
}

/* The frames outside a sampled stack: its keys, as in "thread=7 (worker)", and its spans. */
static void put_group(struct folding *folding, const struct result_group *group)
{
    const struct grouping *by = &folding->paths->by;
    for (uint32_t place = 0; !dimension_keys_samples(by->keyed[place]); place++) {
        AUTO_FREE char *key = heap_format("%s=%s", by->keyed[place]->name, group->keys[place]);
        if (group->titles[place])
            heap_append_format(&key, " ", "(%s)", group->titles[place]);
        AUTO_FREE char *frame = frame_of(key);
        put_frame(folding, frame);
    }
    if (group->spans_step)
        put_steps(folding, group->spans_step);
    else if (folding->has_spans)
        put_frame(folding, OUTSIDE_KEY);
}

static void put_row(struct folding *folding, uint32_t number)
{
    const struct result_row *row = &folding->paths->rows.items[number];
    struct figure figure = result_figure(folding->paths, number, folding->metric);
    uint64_t value = folding->is_async ? row->async_ns : figure.has_self ? figure.self : 0;
    folding->has_async |= row->async_ns != 0;
    folding->unknown += !figure.has_self && row->kind == ROW_UNIT && row->calls > row->async_calls;
    folding->methods |= 1U << figure.method;
    if (!value)
        return;
    folding->starts_line = true;
    if (result_is_by_code(folding->paths))
        put_group(folding, result_group_of(folding->paths, number));
    if (row->kind == ROW_OUTSIDE)
        put_frame(folding, OUTSIDE_KEY);
    else
        put_steps(folding, row->step);
    put(folding, row_state_suffix(row->state));
    char room[NUMBER_SIZE];
    put(folding, " ");
    put(folding, number_text(room, value, 0));
    put(folding, "\n");
    folding->lines++;
}

/* The format has no place for a method, or for a missing value. */
static void add_warnings(struct folding *folding, const char *name)
{
    struct string_set *warnings = &folding->request->warnings;
    VECTOR_EACH(warning, &folding->whole.warnings.strings)
        if (!warning_is(*warning, WARN_EVENTS_UNAVAILABLE))
            string_set_add(warnings, *warning);
    if (folding->unknown)
        warnings_add(warnings, WARN_PATHS_NOT_MEASURED, name, folding->unknown);
    for (enum method method = METHOD_ESTIMATED; method <= METHOD_MODELLED; method++)
        if (folding->methods >> method & 1)
            warnings_add(warnings, WARN_METRIC_NOT_EXACT, name, method_name(method));
    if (folding->has_async && folding->metric == METRIC_TIME && !folding->is_async)
        warnings_add(warnings, WARN_ASYNC_TIME_LEFT_OUT);
    if (!folding->lines)
        warnings_add(warnings, WARN_METRIC_IS_ZERO, name);
}

static char *find_metric(struct folding *folding, const char *name)
{
    const struct result *paths = &folding->whole;
    uint32_t place = result_find_metric(paths, name);
    char note[WARNING_SIZE];
    if (place < paths->wall) {
        folding->metric = place;
        return paths->metrics.items[place].available
                   ? NULL
                   : heap_format("%s was not measured in this run: %s", name,
                                 warning_text(note, sizeof note, paths->metrics.items[place].note));
    }
    folding->is_async = !result_is_by_code(paths) && strcmp(name, ASYNC_METRIC) == 0;
    if (folding->is_async)
        return NULL;
    AUTO_FREE char *names = NULL;
    for (place = 0; place < paths->wall; place++)
        heap_append(&names, ", ", paths->metrics.items[place].name);
    if (result_is_by_code(paths))
        return heap_format("--metric cannot be '%s' with --stacks; stack samples give %s", name, names);
    return heap_format("--metric cannot be '%s'; this run has %s and " ASYNC_METRIC, name, names);
}

static void put_part(void *context, const struct result *paths)
{
    struct folding *folding = context;
    folding->paths = paths;
    folding->frames = heap_zeroed(paths->steps.count, sizeof *folding->frames);
    for (uint32_t row = 0; row < paths->rows.count; row++)
        if (paths->rows.items[row].kind <= ROW_OUTSIDE)
            put_row(folding, row);
    for (size_t step = 0; step < paths->steps.count; step++)
        free(folding->frames[step]);
    free(folding->frames);
}

static bool has_samples(const char *run)
{
    struct result units;
    free(query_run(&units, run, &(struct query){.reads_samples = true}));
    bool has_any = units.facts.samples.on_cpu + units.facts.samples.off_cpu;
    result_free(&units);
    return has_any;
}

static char *write_rows(struct folding *folding, const char *name)
{
    const struct result *whole = &folding->whole;
    folding->has_spans = whole->facts.spans || whole->facts.dispatches;
    VECTOR_EACH(group, &whole->groups)
        folding->has_spans |= group->spans_step != 0;
    result_each_part(whole, put_part, folding);
    bool is_of_code = result_is_by_code(whole);
    if (!folding->has_spans && !is_of_code && has_samples(folding->request->run))
        warnings_add(&folding->request->warnings, WARN_ONLY_STACKS);
    if (!(folding->methods & ~(1U << METHOD_UNAVAILABLE)) && !is_of_code)
        return heap_format("%s was not measured in this run; 'ergon report' says why", name);
    add_warnings(folding, name);
    return NULL;
}

static struct query query_of(const struct export_request *request)
{
    if (!request->has_stacks)
        return (struct query){.by.divisions = BY_PATH};
    struct query query = {request->by, min_u64(request->timeline->from_ns, WINDOW_NS_MAX),
                          min_u64(request->timeline->to_ns, WINDOW_NS_MAX), .tree = true};
    if (!(query.by.divisions & BY_UNIT))
        grouping_add(&query.by, dimension_named("path"));
    if (!(query.by.divisions & BY_CODE))
        grouping_add(&query.by, dimension_named("function"));
    return query;
}

char *folded_write(struct export_request *request)
{
    const char *name = request->metric ? request->metric : request->has_stacks ? "task-clock" : "time";
    struct folding folding = {.request = request};
    struct query query = query_of(request);
    char *error = query_run(&folding.whole, request->run, &query);
    error = error ? error : find_metric(&folding, name);
    error = error ? error : bulk_open(&folding.writer, request->path);
    if (!error)
        error = bulk_close(&folding.writer, write_rows(&folding, name));
    result_free(&folding.whole);
    return error;
}
