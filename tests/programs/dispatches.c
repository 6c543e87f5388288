/* Prints the devices, paths and dispatches of a run, as a line of JSON each. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "analysis/host/replay.h"
#include "base/warnings/list.h"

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
    const char *separator = "";
    DISPATCH_EACH_COUNT(count, dispatch) {
        printf("%s[%u, %" PRIu64 "]", separator, count.event, count.value);
        separator = ", ";
    }
    puts("]}]");
}

/* The tables come again whenever the process changes. */
static enum verdict print_block(void *context, const struct replay_place *place, struct spans_block *block)
{
    const struct process **last = context;
    if (*last != place->process) {
        struct meta_entry entry;
        puts("[\"process\", 0, 0]");
        for (struct wire_reader in = bytes_reader(&place->process->summary->meta);
             meta_next(&in, &entry, NULL);)
            print_entry(&entry);
    }
    *last = place->process;
    for (struct record record; decode_record(block, &record);)
        if (record.type == RECORD_DISPATCH)
            print_dispatch(&record.dispatch);
    return block->records.failed ? VERDICT_MALFORMED : VERDICT_TAKEN;
}

static void forget_process(void *context, const struct replay_place *place)
{
    *(const struct process **)context = place->process;
}

int main(int argc, char **argv)
{
    static struct replay_losses losses;
    const struct process *last = NULL;
    struct replay_visitor visitor = {.context = &last, .begin_host = forget_process, .spans = print_block};
    char *error = replay_run(argv[argc - 1], &visitor, &losses);
    bool failed = error || losses.damage.strings.count;
    if (failed)
        fprintf(stderr, "%s\n", error ? error : warning_to_words(losses.damage.strings.items[0]));
    free(error);
    return failed;
}
