/* A run's kernels as rocprofv3's CSV files. They are recorded as they end, so each host's are sorted first.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/fold/cursor.h"
#include "analysis/host/replay.h"
#include "base/containers/sorter.h"
#include "base/file.h"
#include "output/export/export.h"
#include "output/export/rocprof_rows.h"
#include "output/report/long_form.h"
#include "output/staged_files.h"

enum file_kind {
    COUNTERS,
    TRACE,
    AGENTS,
    FILE_KINDS
};

static const char *const file_names[FILE_KINDS] = {"counter_collection.csv", "kernel_trace.csv",
                                                   "agent_info.csv"};

struct pass_files {
    FILE *streams[FILE_KINDS];
    uint64_t last_id;
};

/* The process whose kernels are being written. */
struct source {
    const struct process *process;
    uint64_t id_base;
    uint64_t clock_shift_ns;
    struct rocprof_counter *counters; /* by event */
    struct map kernels;               /* by path: its id */
    struct map agents;                /* by device: its number plus 1 */
};

struct writer {
    struct cursor cursor;
    struct export_request *request;
    char *error;
    struct sorter sorter;
    const struct replay_place *place;
    struct source source;
    struct spans_block block; /* to decode what was sorted */
    struct pass_files passes[META_PASSES_MAX];
    uint32_t pass_count;
    uint64_t transfers;
    struct string_set kernel_names;
    VECTOR(char *) kernel_cells;
    struct string_set agent_keys;
    struct string_set agent_rows;
};

static void sort_dispatch(struct cursor *cursor, const struct record *record)
{
    struct writer *writer = (struct writer *)cursor;
    uint8_t bytes[DISPATCH_SIZE_MAX + DISPATCH_LATER_ROOM(EVENT_INDICES_MAX)];
    uint64_t process = (uint64_t)(cursor->process - writer->place->host->processes.items);
    if (record->type == RECORD_DISPATCH && record->dispatch.kind == DISPATCH_TRANSFER)
        writer->transfers++;
    else if (record->type == RECORD_DISPATCH)
        sorter_add(&writer->sorter, (struct sorter_key){process, record->dispatch.number}, bytes,
                   (size_t)(record_put_dispatch(bytes, &record->dispatch) - bytes));
}

static enum verdict gather(void *context, const struct replay_place *place, struct spans_block *block)
{
    static const struct cursor_visitor visitor = {.record = sort_dispatch};
    struct writer *writer = context;
    /* Dispatches have a lane of their own. */
    if (block->prologue.tid || writer->error)
        return writer->error ? VERDICT_STOP : VERDICT_TAKEN;
    writer->place = place;
    writer->cursor.visitor = &visitor;
    writer->cursor.process = place->process;
    return cursor_read(&writer->cursor, block);
}

static void leave_process(struct source *source)
{
    for (size_t i = 0; source->process && i < source->process->events.count; i++)
        free(source->counters[i].name);
    free(source->counters);
    map_free(&source->kernels);
    map_free(&source->agents);
    *source = (struct source){0};
}

static void enter_process(struct writer *writer, const struct process *process)
{
    struct source *source = &writer->source;
    leave_process(source);
    source->process = process;
    source->counters = heap_zeroed(process->events.count, sizeof *source->counters);
    source->id_base = writer->passes[process->schedule.pass].last_id;
    /* Only the wall clock is common to several nodes. */
    if (writer->place->run->hosts.count > 1 && process->identity.start_wall_ns)
        source->clock_shift_ns = process->identity.start_wall_ns - process->identity.start_monotonic_ns;
    struct meta_entry entry;
    for (struct wire_reader in = bytes_reader(&process->summary->meta); meta_next(&in, &entry, NULL);) {
        if (entry.kind != BLOCK_EVENT || entry.event.index >= process->events.count)
            continue;
        free(source->counters[entry.event.index].name);
        source->counters[entry.event.index] =
            (struct rocprof_counter){csv_cell(entry.event.name, true), entry.event.decimals};
    }
}

static uint32_t kernel_id_of(struct writer *writer, uint32_t path)
{
    struct source *source = &writer->source;
    uint32_t id = map_get(&source->kernels, path);
    if (id)
        return id;
    uint32_t unit = process_path_unit(source->process, path);
    id = process_name(source->process, unit, &writer->kernel_names) + 1;
    if (id > writer->kernel_cells.count)
        *VECTOR_PUSH(&writer->kernel_cells) = csv_cell(writer->kernel_names.strings.items[id - 1], true);
    map_put(&source->kernels, path, id);
    return id;
}

static uint32_t agent_of(struct writer *writer, uint32_t device_id)
{
    struct source *source = &writer->source;
    uint32_t known = map_get(&source->agents, device_id);
    if (known)
        return known - 1;
    const struct meta_device *device = NULL;
    AUTO_FREE char *own_key = process_device(source->process, device_id, &device);
    const char *host = writer->place->run->hosts.count > 1 ? source->process->identity.host : NULL;
    AUTO_FREE char *key = heap_format("%s%s%s", host ? host : "", host ? ":" : "", own_key);
    uint32_t agent = string_set_add(&writer->agent_keys, key);
    if (agent == writer->agent_rows.strings.count)
        string_set_take(&writer->agent_rows, rocprof_agent_row(agent, key, device));
    map_put(&source->agents, device_id, agent + 1);
    return agent;
}

static bool open_pass(struct writer *writer, struct pass_files *pass)
{
    for (enum file_kind kind = 0; kind < FILE_KINDS; kind++) {
        pass->streams[kind] = staged_open(writer->request->path);
        if (!pass->streams[kind]) {
            writer->error = heap_format("cannot write in %s: %s; for rocprof-csv, -o names a directory",
                                        writer->request->path, file_error_text(errno));
            return false;
        }
    }
    rocprof_put_headers(pass->streams[COUNTERS], pass->streams[TRACE], pass->streams[AGENTS]);
    writer->pass_count++;
    return true;
}

static void write_rows(struct writer *writer, struct pass_files *pass, const struct dispatch *dispatch)
{
    const struct source *source = &writer->source;
    struct rocprof_kernel kernel = {
        .dispatch = dispatch,
        .dispatch_id = pass->last_id = max_u64(source->id_base + dispatch->number, pass->last_id + 1),
        .start_ns = dispatch->start_ns + source->clock_shift_ns,
        .agent = agent_of(writer, dispatch->device),
        .pid = source->process->identity.pid,
        .kernel_id = kernel_id_of(writer, dispatch->path),
    };
    kernel.name = writer->kernel_cells.items[kernel.kernel_id - 1];
    rocprof_put_trace(pass->streams[TRACE], &kernel);
    DISPATCH_EACH_COUNT(count, dispatch)
        if (count.event < source->process->events.count && source->counters[count.event].name)
            rocprof_put_counter(pass->streams[COUNTERS], &kernel, &source->counters[count.event],
                                count.value);
}

static bool write_kernel(void *context, struct sorter_key key, const uint8_t *data, size_t size)
{
    struct writer *writer = context;
    const struct process *process = &writer->place->host->processes.items[key.major];
    struct pass_files *pass = &writer->passes[process->schedule.pass];
    if (!pass->streams[AGENTS] && !open_pass(writer, pass))
        return false;
    if (writer->source.process != process) {
        enter_process(writer, process);
        VECTOR_EACH(device, &process->devices)
            agent_of(writer, device->id);
    }
    struct record record;
    writer->block.records = (struct wire_reader){.next = data, .end = data + size};
    if (decode_record(&writer->block, &record) && record.type == RECORD_DISPATCH)
        write_rows(writer, pass, &record.dispatch);
    if (ferror_unlocked(pass->streams[TRACE]) || ferror_unlocked(pass->streams[COUNTERS]))
        writer->error = heap_format("cannot write in %s: %s", writer->request->path, file_error_text(errno));
    return !writer->error;
}

static void write_host(void *context, const struct replay_place *place)
{
    struct writer *writer = context;
    writer->place = place;
    char *error = writer->error ? NULL : sorter_each(&writer->sorter, write_kernel, writer);
    writer->error = error ? error : writer->error;
    sorter_free(&writer->sorter);
    leave_process(&writer->source);
}

static void finish_pass(const struct writer *writer, uint32_t number)
{
    const struct pass_files *pass = &writer->passes[number];
    VECTOR_EACH(row, &writer->agent_rows.strings)
        fprintf(pass->streams[AGENTS], "%s\n", *row);
    for (enum file_kind kind = 0; kind < FILE_KINDS; kind++) {
        const char *directory = writer->request->path;
        AUTO_FREE char *path = writer->pass_count > 1 ? heap_format("%s/pass_%" PRIu32 "/%s", directory,
                                                                    number + 1, file_names[kind])
                                                      : heap_format("%s/%s", directory, file_names[kind]);
        staged_name(pass->streams[kind], path);
    }
}

static char *explain_emptiness(const struct writer *writer, const struct replay_losses *losses)
{
    const char *cause = "the program launched none through a backend that ergon traces; spans on the CPU are "
                        "not dispatches, and 'ergon report --format csv' gives those";
    if (losses->dropped_segments)
        cause = "any that it had were in the detail that was dropped for --max-size";
    else if (losses->damage.strings.count)
        cause = "any that it had were in what is damaged";
    else if (writer->transfers)
        cause = "its devices only moved memory, and rocprof-csv holds kernels alone";
    return heap_format("%s has no kernel dispatches to export: %s", writer->request->run, cause);
}

static void free_writer(struct writer *writer)
{
    VECTOR_EACH(cell, &writer->kernel_cells)
        free(*cell);
    free(writer->kernel_cells.items);
    string_set_free(&writer->agent_rows);
    string_set_free(&writer->kernel_names);
    string_set_free(&writer->agent_keys);
    free(writer->error);
    free(writer);
}

char *rocprof_write(struct export_request *request)
{
    struct writer *writer = heap_zeroed(1, sizeof *writer);
    writer->request = request;
    struct replay_losses losses = {0};
    struct replay_visitor visitor = {.context = writer, .spans = gather, .end_host = write_host};
    char *error = replay_run(request->run, &visitor, &losses);
    if (!error && writer->error)
        error = heap_format("%s", writer->error);
    if (!error && !writer->pass_count)
        error = explain_emptiness(writer, &losses);
    for (uint32_t pass = 0; pass < META_PASSES_MAX && !error; pass++)
        if (writer->passes[pass].streams[AGENTS])
            finish_pass(writer, pass);
    replay_word_losses(&losses, &request->warnings);
    string_set_free(&losses.damage);
    free_writer(writer);
    return error;
}
