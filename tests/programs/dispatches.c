/* Prints the devices, paths and dispatches of a run's raw segments, as a line of JSON each. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "format/reader.h"

static void print_entry(const struct meta_entry *entry)
{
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

static enum verdict print_block(void *context, struct spans_block *block)
{
    (void)context;
    for (struct record record; decode_record(block, &record);)
        if (record.type == RECORD_DISPATCH)
            print_dispatch(&record.dispatch);
    return block->records.failed ? VERDICT_MALFORMED : VERDICT_TAKEN;
}

static void print_process(struct run_process *process, uint64_t run_id, struct string_set *damage)
{
    byte_string meta = {0};
    struct meta_entry entry;
    puts("[\"process\", 0, 0]");
    run_take_tails(process, run_id);
    run_read_meta(process, &meta, damage);
    for (struct wire_reader in = bytes_reader(&meta); meta_next(&in, &entry, NULL);)
        print_entry(&entry);
    free(meta.items);
    VECTOR_EACH(lane, &process->lanes)
        run_read_lane(process, lane, &(struct lane_cursor){0}, LANE_WITH_TAIL,
                      &(struct lane_visitor){.spans = print_block, .damage = damage});
}

int main(int argc, char **argv)
{
    static struct run run;
    static struct string_set damage;
    char *error = run_open(&run, argv[argc - 1]);
    VECTOR_EACH(host, &run.hosts) {
        error = error ? error : run_list_processes(host);
        VECTOR_EACH(process, &host->processes)
            print_process(process, run.marker.id, &damage);
    }
    run_close(&run);
    if (error || damage.strings.count)
        fprintf(stderr, "%s\n", error ? error : damage.strings.items[0]);
    return error || damage.strings.count;
}
