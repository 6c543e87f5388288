/* Flame-graph input: a line for each path, with its self of one metric. */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/load/load.h"
#include "analysis/query/figure.h"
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
    struct rows rows;
    char **frames; /* by unit */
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
    char *marked = heap_zeroed(TEXT_ESCAPE_GROWTH * strlen(name) + 1, 1);
    char *out = marked;
    for (const char *rest = name; *rest; rest++) {
        if (is_special(name, rest))
            out += snprintf(out, TEXT_ESCAPE_GROWTH + 1, "\\x%02x", *rest);
        else
            *out++ = *rest;
    }
    char *frame = heap_escape(name[0] ? marked : "\\x00", TEXT_TERMINAL);
    free(marked);
    return frame;
}

static void put(struct folding *folding, const char *text)
{
    bulk_write(&folding->writer, text, strlen(text));
}

static void put_path(struct folding *folding, const struct node *node)
{
    const struct profile *profile = folding->rows.profile;
    uint32_t *units = heap_zeroed(node->depth, sizeof *units);
    for (const struct node *step = node; step->depth; step = &profile->tree.nodes.items[step->parent])
        units[step->depth - 1] = step->unit;
    for (uint32_t i = 0; i < node->depth; i++) {
        if (!folding->frames[units[i]])
            folding->frames[units[i]] = frame_of(profile->units.strings.items[units[i]]);
        put(folding, i ? ";" : "");
        put(folding, folding->frames[units[i]]);
    }
    put(folding, name_suffix(node->kind));
    free(units);
}

static void put_row(struct folding *folding, uint32_t number)
{
    const struct row *row = &folding->rows.rows.items[number];
    struct figure figure = rows_figure(&folding->rows, number, folding->metric);
    uint64_t value = folding->is_async ? row->async_ns : figure.has_self ? figure.self : 0;
    folding->has_async |= row->async_ns != 0;
    folding->unknown += !figure.has_self && row->kind == ROW_UNIT && row->calls > row->async_calls;
    folding->methods |= 1U << figure.method;
    if (!value)
        return;
    if (row->kind == ROW_OUTSIDE)
        put(folding, "[outside]");
    else
        put_path(folding, &folding->rows.profile->tree.nodes.items[row->node]);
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
    VECTOR_EACH(warning, &folding->rows.profile->warnings.strings)
        if (!warning_is(*warning, WARN_EVENTS_UNAVAILABLE))
            string_set_add(warnings, *warning);
    if (folding->unknown)
        warnings_add(warnings, WARN_PATHS_NOT_MEASURED, name, folding->unknown);
    for (enum method method = METHOD_ESTIMATED; method <= METHOD_MODELLED; method++)
        if (folding->methods >> method & 1)
            warnings_add(warnings, WARN_METRIC_NOT_EXACT, name, method_name(method));
    if (folding->has_async && folding->metric == COLUMN_TIME && !folding->is_async)
        warnings_add(warnings, WARN_ASYNC_TIME_LEFT_OUT);
    if (!folding->lines)
        warnings_add(warnings, WARN_METRIC_IS_ZERO, name);
}

static char *find_metric(struct folding *folding, const struct profile *profile, const char *name)
{
    char *names = NULL;
    char note[WARNING_SIZE];
    VECTOR_EACH(metric, &profile->metrics) {
        if (strcmp(metric->name, name) == 0) {
            folding->metric = (uint32_t)(metric - profile->metrics.items);
            free(names);
            return metric->available ? NULL
                                     : heap_format("%s was not measured in this run: %s", name,
                                                   warning_text(note, sizeof note, metric->note));
        }
        heap_append(&names, ", ", metric->name);
    }
    folding->is_async = strcmp(name, ASYNC_METRIC) == 0;
    char *error =
        folding->is_async
            ? NULL
            : heap_format("--metric cannot be '%s'; this run has %s and " ASYNC_METRIC, name, names);
    free(names);
    return error;
}

static char *write_rows(struct folding *folding, const struct profile *profile, const char *name)
{
    rows_build(&folding->rows, profile, true);
    folding->frames = heap_zeroed(profile->units.strings.count, sizeof *folding->frames);
    for (uint32_t row = 0; row < folding->rows.rows.count; row++)
        if (folding->rows.rows.items[row].kind <= ROW_OUTSIDE && !folding->rows.rows.items[row].repeats)
            put_row(folding, row);
    bool is_measured = folding->methods & ~(1U << METHOD_UNAVAILABLE);
    if (is_measured)
        add_warnings(folding, name);
    for (size_t unit = 0; unit < profile->units.strings.count; unit++)
        free(folding->frames[unit]);
    free(folding->frames);
    rows_free(&folding->rows);
    return is_measured ? NULL : heap_format("%s was not measured in this run; 'ergon report' says why", name);
}

char *folded_write(struct export_request *request)
{
    const char *name = request->metric ? request->metric : "time";
    struct folding folding = {.request = request};
    struct profile profile;
    char *error = profile_load(&profile, request->run, BY_NOTHING);
    error = error ? error : find_metric(&folding, &profile, name);
    error = error ? error : bulk_open(&folding.writer, request->path);
    if (!error)
        error = bulk_close(&folding.writer, write_rows(&folding, &profile, name));
    profile_free(&profile);
    return error;
}
