/* Finds runs, and the processes and lanes in one. */
#include "format/reader.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

static int is_not_hidden(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* Calls `visit` with the path and name of each entry, numbers in names ascending. */
static int each_entry(const char *directory, void (*visit)(void *, const char *, const char *), void *context)
{
    struct dirent **entries = NULL;
    int count = scandir(directory, &entries, is_not_hidden, versionsort);
    if (count < 0)
        return -errno;
    for (int i = 0; i < count; i++) {
        char *path = heap_format("%s/%s", directory, entries[i]->d_name);
        visit(context, path, entries[i]->d_name);
        free(path);
        free(entries[i]);
    }
    free(entries);
    return 0;
}

static const char *skip_number(const char *text, uint32_t *number)
{
    char *end = NULL;
    unsigned long value = strtoul(text, &end, 10);
    *number = (uint32_t)value;
    return text[0] >= '0' && text[0] <= '9' && value <= UINT32_MAX ? end : "";
}

static void add_lane_file(void *context, const char *path, const char *name)
{
    (void)path;
    struct run_process *process = context;
    uint32_t number = 0;
    uint32_t index = 0;
    const char *rest = skip_number(name, &number);
    bool segment = rest[0] == '-' && strcmp(skip_number(rest + 1, &index), ".seg") == 0;
    if (!segment && strcmp(rest, ".buf") != 0)
        return;
    if (!process->lanes.count || process->lanes.items[process->lanes.count - 1].number != number)
        VECTOR_PUSH(&process->lanes)->number = number;
    struct run_lane *lane = &process->lanes.items[process->lanes.count - 1];
    if (segment)
        *VECTOR_PUSH(&lane->segments) = index;
}

struct listing {
    struct run *run;
    size_t prefix_length;
    char *error;
};

static void note_error(struct listing *listing, const char *path, int error)
{
    if (error && error != -ENOTDIR && !listing->error)
        listing->error = heap_format("cannot read %s: %s", path, file_error_text(error));
}

static void add_process(void *context, const char *path, const char *name)
{
    struct listing *listing = context;
    if (name[0] < '0' || name[0] > '9')
        return;
    struct run_process *process = VECTOR_PUSH(&listing->run->processes);
    process->directory = heap_format("%s", path);
    process->name = process->directory + listing->prefix_length;
    note_error(listing, path, each_entry(path, add_lane_file, process));
}

static void add_host(void *context, const char *path, const char *name)
{
    if (text_starts_with(name, LAYOUT_HOST_PREFIX))
        note_error(context, path, each_entry(path, add_process, context));
}

static char *check_marker(const char *directory, struct run_marker *marker)
{
    int error = layout_read_marker(directory, marker);
    if (error == -ENOENT && access(directory, F_OK) == 0)
        return heap_format("%s is not a run: it has no file '" LAYOUT_MARKER "'", directory);
    if (error == -EBADMSG)
        return heap_format("cannot open the run %s: its file '" LAYOUT_MARKER "' is damaged", directory);
    if (error)
        return heap_format("cannot open the run %s: %s", directory, file_error_text(error));
    if (marker->version > FORMAT_VERSION)
        return heap_format("cannot open the run %s: it has format version %" PRIu64
                           " and this ergon reads up to %d; use a newer ergon",
                           directory, marker->version, FORMAT_VERSION);
    return NULL;
}

char *run_open(struct run *run, const char *directory)
{
    *run = (struct run){0};
    struct listing listing = {run, strlen(directory) + 1, check_marker(directory, &run->marker)};
    if (!listing.error)
        note_error(&listing, directory, each_entry(directory, add_host, &listing));
    if (listing.error)
        run_close(run);
    return listing.error;
}

void run_close(struct run *run)
{
    VECTOR_EACH(process, &run->processes) {
        VECTOR_EACH(lane, &process->lanes)
            free(lane->segments.items);
        free(process->lanes.items);
        free(process->directory);
    }
    free(run->processes.items);
    *run = (struct run){0};
}

struct newest {
    char *path;
    uint64_t created_wall_ns;
};

static void keep_if_newer(void *context, const char *path, const char *name)
{
    (void)name;
    struct newest *newest = context;
    struct run_marker marker;
    if (layout_read_marker(path, &marker) != 0 || marker.created_wall_ns < newest->created_wall_ns)
        return;
    free(newest->path);
    newest->path = heap_format("%s", text_starts_with(path, "./") ? path + 2 : path);
    newest->created_wall_ns = marker.created_wall_ns;
}

char *run_find_newest(void)
{
    struct newest newest = {0};
    keep_if_newer(&newest, ".", ".");
    each_entry(".", keep_if_newer, &newest);
    each_entry(LAYOUT_DEFAULT_PARENT, keep_if_newer, &newest);
    return newest.path;
}
