/* A deleted file keeps its disk space for as long as the sampler has it open or mapped. */
#include "stacks/tasks/state.h"

/* A mapping has no binary until it is first needed, but its path is the same kept text. */
static bool is_mapped(const struct tasks *tasks, const struct binary *binary)
{
    VECTOR_EACH(entry, &tasks->processes.entries) {
        size_t count;
        const struct mapping *all = address_space_mappings(((struct process *)entry->item)->space, &count);
        for (const struct mapping *mapping = all; mapping < all + count; mapping++)
            if (mapping->is_resolved ? mapping->binary == binary : mapping->event.path == binary->path)
                return true;
    }
    return false;
}

static void close_if_unmapped(void *context, struct binary *binary)
{
    struct tasks *tasks = context;
    if (is_mapped(tasks, binary))
        return;
    binary_retire(binary);
    unwinder_close_binary(tasks->unwinder, binary);
    sample_queue_close_binary(tasks->queue, binary);
}

void tasks_close_deleted(struct tasks *tasks)
{
    binaries_each_deleted(tasks->binaries, close_if_unmapped, tasks);
}
