#include "stacks/binaries/address_space.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "base/containers/heap.h"
#include "stacks/binaries/binary_lookup.h"

struct address_space {
    struct binaries *binaries;
    struct target *target;
    pid_t parent;
    VECTOR(struct mapping) mappings; /* in order, and none overlaps another */
    size_t last_found;
    uint64_t generation;
    void *runtime;
};

struct address_space *address_space_new(struct binaries *binaries, struct target *target,
                                        const struct address_space *parent)
{
    struct address_space *space = heap_zeroed(1, sizeof *space);
    space->binaries = binaries;
    space->target = target;
    if (parent) {
        space->parent = target_pid(parent->target);
        space->generation = parent->generation;
        VECTOR_EACH(mapping, &parent->mappings)
            *VECTOR_PUSH(&space->mappings) = *mapping;
    }
    return space;
}

void address_space_free(struct address_space *space)
{
    if (!space)
        return;
    free(space->runtime);
    free(space->mappings.items);
    free(space);
}

struct target *address_space_target(const struct address_space *space)
{
    return space->target;
}

void **address_space_runtime(struct address_space *space)
{
    return &space->runtime;
}

static size_t first_ending_after(const struct address_space *space, uint64_t address)
{
    return PARTITION_POINT(i, space->mappings.count, space->mappings.items[i].end <= address);
}

void address_space_map(struct address_space *space, const struct mapping_event *event)
{
    if (event->start >= event->end)
        return;
    struct mapping added = {.start = event->start, .end = event->end, .event = *event};
    added.event.path = binaries_keep_path(space->binaries, event->path ? event->path : "");
    added.event.time_ns = event->time_ns ? event->time_ns : clock_monotonic_ns();
    const char *slash = strrchr(added.event.path, '/');
    added.name = !event->inode && slash ? "" : slash ? slash + 1 : added.event.path;

    VECTOR_RESERVE(&space->mappings, space->mappings.count + 2);
    struct mapping *all = space->mappings.items;
    size_t first = first_ending_after(space, added.start);
    size_t after = first;
    while (after < space->mappings.count && all[after].start < added.end)
        after++;
    struct mapping pieces[3];
    size_t count = 0;
    if (first < after && all[first].start < added.start) {
        pieces[count] = all[first];
        pieces[count++].end = added.start;
    }
    pieces[count++] = added;
    if (first < after && all[after - 1].end > added.end) {
        pieces[count] = all[after - 1];
        pieces[count++].start = added.end;
    }
    memmove(all + first + count, all + after, (space->mappings.count - after) * sizeof *all);
    memcpy(all + first, pieces, count * sizeof *all);
    space->mappings.count += count - (after - first);
    space->generation++;
}

/* A line is START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH. */
static void map_line(struct address_space *space, char *at)
{
    struct mapping_event event = {.start = strtoull(at, &at, 16)};
    event.end = strtoull(at + (*at == '-'), &at, 16);
    if (strlen(at) < strlen(" rwxp ") || at[3] != 'x')
        return;
    event.offset = strtoull(at + strlen(" rwxp "), &at, 16);
    unsigned major = strtoul(at, &at, 16);
    event.device = makedev(major, strtoul(at + (*at == ':'), &at, 16));
    event.inode = strtoull(at, &at, 10);
    at[strcspn(at, "\n")] = '\0';
    event.path = at + strspn(at, " ");
    address_space_map(space, &event);
}

/* Keeps what was found out about the mappings that are still there. Returns whether all are as they were. */
static bool carry_over(struct address_space *space, const struct address_space *old)
{
    size_t same = 0;
    VECTOR_EACH(mapping, &space->mappings) {
        size_t index = first_ending_after(old, mapping->start);
        const struct mapping *was = index < old->mappings.count ? &old->mappings.items[index] : NULL;
        if (was && was->start == mapping->start && was->end == mapping->end &&
            was->event.inode == mapping->event.inode && was->event.path == mapping->event.path &&
            was->event.start - was->event.offset == mapping->event.start - mapping->event.offset) {
            *mapping = *was;
            same++;
        }
    }
    return same == space->mappings.count && same == old->mappings.count;
}

int address_space_read_proc(struct address_space *space)
{
    AUTO_FREE char *path = heap_format("/proc/%d/maps", target_live_thread(space->target));
    FILE *maps = fopen(path, "re");
    if (!maps)
        return -errno;
    struct address_space old = *space;
    memset(&space->mappings, 0, sizeof space->mappings);
    AUTO_FREE char *line = NULL;
    for (size_t room = 0; getline(&line, &room, maps) > 0;)
        map_line(space, line);
    fclose(maps);
    /* A zombie has none, and its last samples may be still to come. */
    if (!space->mappings.count) {
        *space = old;
        return -ESRCH;
    }
    space->generation = old.generation + !carry_over(space, &old);
    free(old.mappings.items);
    return 0;
}

const struct mapping *address_space_find(struct address_space *space, uint64_t address)
{
    struct mapping *all = space->mappings.items;
    size_t index = space->last_found;
    if (index >= space->mappings.count || address < all[index].start || address >= all[index].end) {
        index = first_ending_after(space, address);
        if (index == space->mappings.count || address < all[index].start)
            return NULL;
        space->last_found = index;
    }
    struct mapping *mapping = &all[index];
    if (!mapping->is_resolved)
        mapping->binary =
            binaries_find(space->binaries, space->target, space->parent, &mapping->event, &mapping->bias);
    mapping->is_resolved = true;
    return mapping;
}

const struct mapping *address_space_mappings(struct address_space *space, size_t *count)
{
    *count = space->mappings.count;
    return space->mappings.items;
}

uint64_t address_space_generation(const struct address_space *space)
{
    return space->generation;
}
