/* Prints the devices, paths and dispatches of a run's raw segments, as a line of JSON each. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "format/reader.h"

static void print_entry(void *context, const struct meta_entry *entry)
{
    (void)context;
    if (entry->kind == BLOCK_DEVICE)
        printf("[\"device\", %u, \"%s:%u\"]\n", entry->device.id, entry->device.backend, entry->device.index);
    else if (entry->kind == BLOCK_EVENT)
        printf("[\"event\", %u, \"%s\"]\n", entry->event.index, entry->event.name);
    else if (entry->kind == BLOCK_NAME)
        printf("[\"name\", %u, \"%s\"]\n", entry->name.id, entry->name.text);
    else if (entry->kind == BLOCK_PATH)
        printf("[\"path\", %u, [%u, %u]]\n", entry->path.id, entry->path.parent, entry->path.unit);
}

static void print_dispatch(const struct dispatch *dispatch)
{
    printf("[\"dispatch\", 0, {\"path\": %u, \"tid\": %u, \"phase\": %u, \"device\": %u, \"kind\": %d, "
           "\"number\": %" PRIu64 ", \"queue\": %" PRIu64 ", \"start_ns\": %" PRIu64
           ", \"duration_ns\": %" PRIu64 ", \"draw\": %" PRIu64 ", \"details\": [",
           dispatch->path, dispatch->owner_tid, dispatch->phase, dispatch->device, dispatch->kind,
           dispatch->number, dispatch->queue, dispatch->start_ns, dispatch->duration_ns, dispatch->draw);
    for (int i = 0; i < DETAIL_COUNT; i++)
        printf("%s%" PRIu64, i ? ", " : "", dispatch->details[i]);
    printf("], \"counts\": [");
    for (uint64_t events = dispatch->events; events; events &= events - 1)
        printf("%s[%d, %" PRIu64 "]", events == dispatch->events ? "" : ", ", __builtin_ctzll(events),
               dispatch->counts[__builtin_ctzll(events)]);
    puts("]}]");
}

static bool print_block(void *context, struct spans_block *block)
{
    (void)context;
    for (struct record record; decode_record(block, &record);)
        if (record.type == RECORD_DISPATCH)
            print_dispatch(&record.dispatch);
    return !block->records.failed;
}

static void fail(void *context, const char *message)
{
    (void)context;
    fprintf(stderr, "%s\n", message);
    exit(1);
}

int main(int argc, char **argv)
{
    static struct run run;
    const char *error = run_open(&run, argv[argc - 1]);
    if (error)
        fail(NULL, error);
    struct run_visitor visitor = {.entry = print_entry, .spans = print_block, .damage = fail};
    VECTOR_EACH(process, &run.processes) {
        puts("[\"process\", 0, 0]");
        run_read_meta(process, &visitor);
        VECTOR_EACH(lane, &process->lanes)
            run_read_lane(&run, process, lane, &visitor);
    }
    run_close(&run);
    return 0;
}
