#include "format/strays.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "format/reader.h"

static void find_dead_buffers(struct string_set *found, const char *place, const char *prefix)
{
    DIR *directory = opendir(place);
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        if (!text_starts_with(entry->d_name, prefix))
            continue;
        char *path = heap_format("%s/%s", place, entry->d_name);
        /* A new one is not locked yet. */
        long pid = strtol(entry->d_name + strlen(prefix), NULL, 10);
        if (pid > 0 && file_pid_is_gone((uint32_t)pid) && !tail_is_written(path))
            string_set_add(found, path);
        free(path);
    }
    if (directory)
        closedir(directory);
}

static void add_targets(struct string_set *targets, const struct run_process *process)
{
    VECTOR_EACH(lane, &process->lanes) {
        char link[PATH_MAX];
        char target[PATH_MAX] = {0};
        if (file_path(link, LAYOUT_BUFFER, process->directory, lane->number) == 0 &&
            readlink(link, target, sizeof target - 1) > 0)
            string_set_add(targets, target);
    }
}

/* Containers with different host names can share their memory filesystem. Returns false if in doubt. */
static bool find_linked_buffers(struct string_set *targets, const char *directory)
{
    struct run run;
    char *error = run_open(&run, directory);
    for (size_t i = 0; i < run.hosts.count && !error; i++) {
        error = run_list_processes(&run.hosts.items[i]);
        VECTOR_EACH(process, &run.hosts.items[i].processes)
            add_targets(targets, process);
    }
    bool is_sure = !error || access(directory, F_OK) != 0;
    free(error);
    run_close(&run);
    return is_sure;
}

void strays_remove(const char *directory, uint64_t run_id, const char *place)
{
    static const char *const places[] = {BUFFER_PLACES};
    char *prefix = heap_format(BUFFER_FILE_OF_RUN, run_id);
    struct string_set dead = {0};
    struct string_set linked = {0};
    for (size_t i = 0; i < (place[0] ? 1 : ARRAY_SIZE(places)); i++)
        if (place[0] || buffer_place_is_memory(places[i]))
            find_dead_buffers(&dead, place[0] ? place : places[i], prefix);
    if (dead.strings.count && find_linked_buffers(&linked, directory))
        VECTOR_EACH(path, &dead.strings)
            if (!string_set_find(&linked, *path))
                unlink(*path);
    string_set_free(&linked);
    string_set_free(&dead);
    free(prefix);
}
