#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "format/read/reader.h"
#include "import/importer.h"

bool import_fail(struct import *import, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    import_take_error(import, heap_vformat(format, arguments));
    va_end(arguments);
    return false;
}

bool import_take_error(struct import *import, char *message)
{
    if (import->error)
        free(message);
    else
        import->error = message;
    return false;
}

bool import_must_warn(struct import *import, const char *row)
{
    size_t known = import->warned_of.strings.count;
    return string_set_add(&import->warned_of, row) == known;
}

uint32_t import_device(struct import *import, const char *host, const struct meta_device *like)
{
    AUTO_FREE char *key = heap_format("%s/%s:%" PRIu32, host, like->backend, like->index);
    uint32_t id = string_set_add(&import->device_keys, key) + 1;
    if (id <= import->devices.count)
        return id;
    struct meta_device *device = VECTOR_PUSH(&import->devices);
    *device = *like;
    device->id = id;
    device->backend = string_set_keep(&import->texts, like->backend);
    device->name = string_set_keep(&import->texts, like->name ? like->name : "");
    device->vendor = string_set_keep(&import->texts, like->vendor ? like->vendor : "");
    return id;
}

static bool check_output(struct import *import, const char *output)
{
    /* A host's folder would be read as a part of the new run, and removed with it on failure. */
    DIRECTORY_EACH(entry, output, NULL)
        if (strcmp(entry.name, LAYOUT_MARKER) == 0 || text_starts_with(entry.name, LAYOUT_HOST_PREFIX))
            return import_fail(
                import,
                "%s holds '%s', as a run does, and a run is never overwritten; give -o another directory",
                output, entry.name);
    return true;
}

static void free_import(struct import *import)
{
    struct string_set *sets[] = {&import->warnings,      &import->warned_of,   &import->names,
                                 &import->counter_names, &import->device_keys, &import->texts,
                                 &import->first_rows,    &import->guids};
    for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
        string_set_free(sets[i]);
    void *arrays[] = {import->error,          import->sets.items,       import->processes.items,
                      import->counters.items, import->slots.items,      import->devices.items,
                      import->scratch.items,  import->guid_owners.items};
    for (size_t i = 0; i < ARRAY_SIZE(arrays); i++)
        free(arrays[i]);
    sorter_free(&import->sorter);
}

bool import_run(const struct import_options *options, char **paths, int path_count, char **command)
{
    struct import import = {.options = options};
    char directory[PATH_MAX] = "";
    /* A write then fails, and what it leaves is removed. */
    signal(SIGXFSZ, SIG_IGN);
    bool succeeded = (!options->output || check_output(&import, options->output)) &&
                     files_find(&import, paths, path_count) && files_read(&import) &&
                     counters_finish(&import) && import_write_run(&import, command, directory);
    if (succeeded) {
        warnings_log(&import.warnings);
        log_message("imported %" PRIu64 " dispatch%s with %zu counter%s into %s; see 'ergon report'",
                    import.dispatch_count, import.dispatch_count == 1 ? "" : "es", import.slots.count,
                    plural(import.slots.count), options->output ? options->output : directory);
    } else {
        log_message("%s", import.error);
    }
    free_import(&import);
    return succeeded;
}
