/* The Trace Event Format, with complete events, as PyTorch's profiler writes it. */
#include <stdlib.h>

#include "format/read/codec.h"
#include "output/bulk_writer.h"
#include "output/export/export.h"
#include "output/json_values.h"
#include "output/report/long_form.h"

#define US_DECIMALS 3

/* Of slices that start together, a reader takes the first for the outermost. So a slice that starts with the
 * one around it is held until that one has been written. */
struct track_state {
    VECTOR(struct open_slice {
        uint64_t start_ns;
        size_t held_before;
    })
    open;
    byte_string held;
    char *name; /* of a counter, quoted */
};

struct chrome {
    struct bulk_writer writer;
    byte_string line;
    VECTOR(char *) names[NAME_KIND_COUNT]; /* quoted */
    VECTOR(struct track_state) tracks;
};

static char *quote(const char *text)
{
    AUTO_FREE char *safe = heap_escape(text, TEXT_CELL);
    json_t *value = text_value(safe);
    char *quoted = json_for_script(value, JSON_ENCODE_ANY); /* a trace is often pasted into one */
    json_decref(value);
    return quoted;
}

ALWAYS_INLINE void put(struct chrome *chrome, const char *text)
{
    size_t size = strlen(text);
    if (UNLIKELY(chrome->line.count + size >= chrome->line.capacity))
        VECTOR_RESERVE(&chrome->line, chrome->line.count + size + 1);
    memcpy(chrome->line.items + chrome->line.count, text, size);
    chrome->line.count += size;
}

ALWAYS_INLINE void put_number(struct chrome *chrome, const char *before, uint64_t number, uint32_t decimals)
{
    char room[NUMBER_SIZE];
    put(chrome, before);
    put(chrome, number_text(room, number, decimals));
}

/* Readers multiply these microseconds by 1000 as doubles, and Perfetto's then drops the fraction. Where that
 * would lose a nanosecond, a part of one is added. */
static void put_time(struct chrome *chrome, const char *before, uint64_t time_ns)
{
    put_number(chrome, before, time_ns, US_DECIMALS);
    if ((double)time_ns / NS_PER_US * NS_PER_US < (double)time_ns)
        put(chrome, time_ns < 1000 * NS_PER_S ? "001" : "3");
}

static void put_head(struct chrome *chrome, const char *phase, const char *quoted_name,
                     const struct track *track)
{
    put(chrome, ",\n{\"ph\":");
    put(chrome, phase);
    put(chrome, ",\"name\":");
    put(chrome, quoted_name);
    put_number(chrome, ",\"pid\":", track->pid, 0);
    put_number(chrome, ",\"tid\":", track->tid, 0);
}

static void send_line(struct chrome *chrome)
{
    bulk_write(&chrome->writer, chrome->line.items, chrome->line.count);
    chrome->line.count = 0;
}

/* The first event is there so that every other can start with a comma. */
static void write_start(void *context, uint64_t start_wall_ns)
{
    put_number(context, "{\"schemaVersion\":1,\"baseTimeNanoseconds\":", start_wall_ns, 0);
    put(context,
        ",\"traceEvents\":[\n{\"ph\":\"M\",\"name\":\"version\",\"args\":{\"ergon\":\"" ERGON_VERSION "\"}}");
    send_line(context);
}

static void write_name(void *context, enum name_kind kind, uint32_t number, const char *text)
{
    (void)number;
    struct chrome *chrome = context;
    *VECTOR_PUSH(&chrome->names[kind]) = quote(text);
}

static void write_track(void *context, const struct track *track, const char *name)
{
    struct chrome *chrome = context;
    struct track_state *state = VECTOR_AT(&chrome->tracks, track->id);
    char *quoted = quote(name);
    if (track->kind == TRACK_COUNTER) {
        state->name = quoted;
        return;
    }
    put_head(chrome, "\"M\"", track->kind == TRACK_PROCESS ? "\"process_name\"" : "\"thread_name\"", track);
    put(chrome, ",\"args\":{\"name\":");
    put(chrome, quoted);
    put(chrome, "}}");
    send_line(chrome);
    free(quoted);
}

static void write_begin(void *context, const struct track *track, const struct slice *slice)
{
    struct track_state *state = &((struct chrome *)context)->tracks.items[track->id];
    *VECTOR_PUSH(&state->open) = (struct open_slice){slice->start_ns, state->held.count};
}

static void put_flow(struct chrome *chrome, const struct track *track, const struct slice *slice)
{
    put_head(chrome, slice->category == CATEGORY_LAUNCH ? "\"s\"" : "\"f\",\"bp\":\"e\"", "\"ac2g\"", track);
    put_number(chrome, ",\"cat\":\"ac2g\",\"id\":", slice->flow, 0);
    put_time(chrome, ",\"ts\":", slice->start_ns);
    put(chrome, "}");
}

static void put_slice(struct chrome *chrome, const struct track *track, const struct slice *slice,
                      const struct slice_end *end)
{
    put_head(chrome, "\"X\"", chrome->names[NAME_OF_SLICE].items[slice->name - 1], track);
    put(chrome, ",\"cat\":\"");
    put(chrome, category_names[slice->category]);
    put_time(chrome, "\",\"ts\":", slice->start_ns);
    put_time(chrome, ",\"dur\":", end->end_ns - slice->start_ns);
    put(chrome, ",\"args\":{");
    for (const struct argument *argument = end->arguments; argument < end->arguments + end->argument_count;
         argument++) {
        if (argument != end->arguments)
            put(chrome, ",");
        put(chrome, chrome->names[NAME_OF_ARGUMENT].items[argument->name - 1]);
        put_number(chrome, ":", argument->value, argument->decimals);
    }
    put(chrome, "}}");
    if (slice->flow)
        put_flow(chrome, track, slice);
}

static void write_end(void *context, const struct track *track, const struct slice *slice,
                      const struct slice_end *end)
{
    struct chrome *chrome = context;
    struct track_state *state = &chrome->tracks.items[track->id];
    size_t held_before = state->open.items[--state->open.count].held_before;
    put_slice(chrome, track, slice, end);
    if (state->held.count > held_before)
        bytes_add(&chrome->line, state->held.items + held_before, state->held.count - held_before);
    state->held.count = held_before;
    if (state->open.count && state->open.items[state->open.count - 1].start_ns == slice->start_ns) {
        bytes_add(&state->held, chrome->line.items, chrome->line.count);
        chrome->line.count = 0;
    }
    send_line(chrome);
}

static void write_value(void *context, const struct track *track, uint64_t time_ns, double value)
{
    struct chrome *chrome = context;
    char text[64];
    snprintf(text, sizeof text, ",\"args\":{\"value\":%.13g}}", value);
    put_head(chrome, "\"C\"", chrome->tracks.items[track->id].name, track);
    put_time(chrome, ",\"ts\":", time_ns);
    put(chrome, text);
    send_line(chrome);
}

static void free_chrome(struct chrome *chrome)
{
    for (int kind = 0; kind < NAME_KIND_COUNT; kind++) {
        VECTOR_EACH(name, &chrome->names[kind])
            free(*name);
        free(chrome->names[kind].items);
    }
    VECTOR_EACH(state, &chrome->tracks) {
        free(state->open.items);
        free(state->held.items);
        free(state->name);
    }
    free(chrome->tracks.items);
    free(chrome->line.items);
}

char *chrome_write(struct export_request *request)
{
    struct chrome chrome = {0};
    char *error = bulk_open(&chrome.writer, request->path);
    if (error)
        return error;
    const struct timeline_sink sink = {&chrome,     &chrome.writer.error, write_start, write_name,
                                       write_track, write_begin,          write_end,   write_value};
    error = timeline_stream(request->run, request->timeline, &sink, &request->warnings);
    put(&chrome, "\n]}\n");
    send_line(&chrome);
    free_chrome(&chrome);
    return bulk_close(&chrome.writer, error);
}
