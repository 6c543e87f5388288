/* Finds the run that is meant when none is named. */
#include "format/read/reader.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "format/read/bench.h"

struct newest {
    char *path;
    uint64_t created_wall_ns;
};

static uint64_t changed_wall_ns(const char *directory, const char *name)
{
    AUTO_FREE char *path = heap_format("%s/%s", directory, name);
    struct stat status = {0};
    stat(path, &status);
    return (uint64_t)status.st_mtim.tv_sec * NS_PER_S + (uint64_t)status.st_mtim.tv_nsec;
}

/* One that is damaged, of a newer format or private to somebody else counts too, or an older run would be
 * shown in its place. Returns 0 if it is neither a run nor a bench. */
static uint64_t created_wall_ns(const char *path)
{
    struct bench_marker bench;
    struct run_marker marker;
    int error = bench_read_marker(path, &bench);
    if (!error || error == -EBADMSG)
        return !error && bench.created_wall_ns ? bench.created_wall_ns
                                               : changed_wall_ns(path, LAYOUT_BENCH_MARKER);
    error = layout_read_marker(path, &marker);
    if (error == -EACCES && text_starts_with(path, LAYOUT_DEFAULT_PARENT "/"))
        return changed_wall_ns(path, "");
    if (error && error != -EBADMSG)
        return 0;
    return !error && marker.created_wall_ns ? marker.created_wall_ns : changed_wall_ns(path, LAYOUT_MARKER);
}

static void keep_if_newer(struct newest *newest, const char *path)
{
    uint64_t wall_ns = created_wall_ns(path);
    if (!wall_ns || wall_ns < newest->created_wall_ns || file_is_planted(path))
        return;
    free(newest->path);
    newest->path = heap_format("%s", text_starts_with(path, "./") ? path + 2 : path);
    newest->created_wall_ns = wall_ns;
}

char *run_find_newest(void)
{
    struct newest newest = {0};
    keep_if_newer(&newest, ".");
    DIRECTORY_EACH(entry, ".", NULL)
        keep_if_newer(&newest, entry.path);
    if (!file_is_planted(LAYOUT_DEFAULT_PARENT))
        DIRECTORY_EACH(entry, LAYOUT_DEFAULT_PARENT, NULL)
            keep_if_newer(&newest, entry.path);
    return newest.path;
}
