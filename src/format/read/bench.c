#include "format/read/bench.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"
#include "format/read/reader.h"

#define BENCH_VERSION 1

int bench_read_marker(const char *directory, struct bench_marker *marker)
{
    char text[512];
    int length = file_read_text(text, sizeof text, "%s/" LAYOUT_BENCH_MARKER, directory);
    *marker = (struct bench_marker){0};
    if (length < 0)
        return length;
    bool whole = layout_marker_field(text, "ergon bench format ", &marker->version) &&
                 (marker->version > BENCH_VERSION ||
                  (layout_marker_field(text, "\ncreated_ns ", &marker->created_wall_ns) &&
                   layout_marker_field(text, "\nruns ", &marker->runs)));
    return whole && (marker->runs || marker->version > BENCH_VERSION) ? 0 : -EBADMSG;
}

int bench_create(const char *requested, uint64_t runs, char directory[PATH_MAX])
{
    int error = layout_make_directory(requested, directory);
    if (error)
        return error;
    DIRECTORY_EACH(entry, directory, &error)
        return -EEXIST;
    AUTO_FREE char *path = heap_format("%s/" LAYOUT_BENCH_MARKER, directory);
    int fd = error ? error : file_open(path, O_WRONLY | O_CREAT | O_EXCL, FILE_PRIVATE);
    if (fd < 0)
        return fd;
    AUTO_FREE char *text = heap_format("ergon bench format %d\ncreated_ns %" PRIu64 "\nruns %" PRIu64 "\n",
                                       BENCH_VERSION, clock_wall_ns(), runs);
    error = file_write_at(fd, text, strlen(text), 0);
    file_close(fd);
    if (error)
        unlink(path);
    return error;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

int bench_begin_repeat(const char *directory, uint64_t number, char path[PATH_MAX])
{
    char link[PATH_MAX];
    int error = file_path(link, "%s/" BENCH_UNFINISHED, directory);
    if (error || !number)
        return error ? error : file_path(path, "%s", link);
    error = file_path(path, "%s/%" PRIu64, directory, number);
    return error || symlink(strrchr(path, '/') + 1, link) == 0 ? error : -errno;
}

int bench_end_repeat(const char *directory, const char *path, bool has_succeeded)
{
    AUTO_FREE char *unfinished = heap_format("%s/" BENCH_UNFINISHED, directory);
    bool is_warm_up = strcmp(path, unfinished) == 0;
    run_collect_tails(path);
    int result = !is_warm_up     ? unlink(unfinished)
                 : has_succeeded ? nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT)
                                 : 0;
    if (!result && !is_warm_up && !has_succeeded && rename(path, unfinished) != 0 && errno != ENOENT)
        result = -1;
    return result ? -errno : 0;
}

void bench_remove_unused(const char *directory, bool with_directory)
{
    char path[PATH_MAX];
    if (file_path(path, "%s/" BENCH_UNFINISHED, directory) != 0 || (rmdir(path) != 0 && errno != ENOENT))
        return;
    if (file_path(path, "%s/" LAYOUT_BENCH_MARKER, directory) == 0)
        unlink(path);
    if (with_directory)
        rmdir(directory);
}

static bool is_run(const char *directory)
{
    struct run run;
    int error = layout_read_marker(directory, &(struct run_marker){0});
    if (error != -ENOENT)
        return error != -ENOTDIR;
    /* It may have lost its marker. */
    AUTO_FREE char *refusal = run_open(&run, directory);
    run_close(&run);
    return !refusal;
}

/* ergon's ids are 64 random bits. A marker with a small one was written by other means, and identifies
 * nothing. */
static bool is_copy(struct run_list *list, const char *path)
{
    struct run_marker marker;
    if (layout_read_marker(path, &marker) != 0 || marker.id <= UINT32_MAX)
        return false;
    uint32_t original = map_get(&list->ids, marker.id);
    if (original)
        warnings_add(&list->left_out, WARN_RUN_IS_A_COPY, path, list->paths.items[original - 1]);
    else
        map_put(&list->ids, marker.id, (uint32_t)list->paths.count + 1);
    return original;
}

/* The link is made before the repeat, so it is read after the repeat was listed. */
static bool is_unfinished(const struct directory_entry *entry)
{
    AUTO_FREE char *link = heap_format("%s/" BENCH_UNFINISHED, entry->directory);
    char target[NAME_MAX + 1] = "";
    return (readlink(link, target, sizeof target - 1) > 0 && strcmp(target, entry->name) == 0) ||
           strcmp(entry->name, BENCH_UNFINISHED) == 0;
}

char *run_list_find(struct run_list *list, const char *directory)
{
    *list = (struct run_list){0};
    struct bench_marker marker;
    int error = bench_read_marker(directory, &marker);
    list->marker_is_damaged = error == -EBADMSG;
    if (marker.version > BENCH_VERSION)
        return heap_format("cannot open the bench %s: it has format version %" PRIu64
                           " and this ergon reads up to %d; use a newer ergon",
                           directory, marker.version, BENCH_VERSION);
    list->planned = list->marker_is_damaged ? 1 : marker.runs;
    if (!is_run(directory))
        DIRECTORY_EACH(entry, directory, NULL)
            if (is_run(entry.path) && !(list->planned && is_unfinished(&entry)) && !is_copy(list, entry.path))
                *VECTOR_PUSH(&list->paths) = heap_format("%s", entry.path);
    if (!list->paths.count && (!error || list->marker_is_damaged))
        return heap_format(
            "the bench %s has no finished run; if one has started, it is in %s/" BENCH_UNFINISHED, directory,
            directory);
    if (!list->paths.count)
        *VECTOR_PUSH(&list->paths) = heap_format("%s", directory);
    return NULL;
}

void run_list_free(struct run_list *list)
{
    VECTOR_EACH(path, &list->paths)
        free(*path);
    free(list->paths.items);
    map_free(&list->ids);
    string_set_free(&list->left_out);
}
