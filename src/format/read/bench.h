/* The directory of `ergon bench`: a marker, and a run for each repeat. See docs/compare.md. */
#ifndef ERGON_FORMAT_READ_BENCH_H
#define ERGON_FORMAT_READ_BENCH_H

#include "base/containers/heap.h"
#include "base/containers/map.h"
#include "format/record/layout.h"

/* A link to the repeat that is under way; or itself a warm-up, or a repeat that failed. */
#define BENCH_UNFINISHED "unfinished"

struct bench_marker {
    uint64_t version;
    uint64_t created_wall_ns;
    uint64_t runs; /* that were asked for */
};

/* Returns as layout_read_marker() does. */
int bench_read_marker(const char *directory, struct bench_marker *marker);

/* Starts a bench in `requested`, or in a new numbered directory if that is NULL. Returns 0, -EEXIST if it
 * is not empty, or another negative errno. */
int bench_create(const char *requested, uint64_t runs, char directory[PATH_MAX]);

/* Gives the path at which to record a repeat, or a warm-up if `number` is 0. A repeat keeps that path, as
 * processes that outlive its command go on recording. Both return 0 or a negative errno. */
int bench_begin_repeat(const char *directory, uint64_t number, char path[PATH_MAX]);

/* Lets a repeat count, or removes a warm-up. What has failed is left as BENCH_UNFINISHED. */
int bench_end_repeat(const char *directory, const char *path, bool has_succeeded);

/* Removes a bench that holds no run, and if asked its directory. */
void bench_remove_unused(const char *directory, bool with_directory);

struct run_list {
    VECTOR(char *) paths;
    uint64_t planned; /* by a bench; 0 if it is not one */
    bool marker_is_damaged;
    struct string_set left_out; /* a message for each copy of a run */
    struct map ids;             /* the index in `paths` plus 1 */
};

/* Lists a bench's finished repeats, or the runs in a directory, or else `directory` itself. Returns NULL, or
 * a message for free(). Free the list either way. */
char *run_list_find(struct run_list *list, const char *directory);

void run_list_free(struct run_list *list);

#endif
