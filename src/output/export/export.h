/* The formats of an export. */
#ifndef ERGON_OUTPUT_EXPORT_EXPORT_H
#define ERGON_OUTPUT_EXPORT_EXPORT_H

#include "analysis/load/dimensions.h"
#include "analysis/timeline/timeline.h"

struct export_request {
    const char *run;
    const char *path;
    const struct timeline_options *timeline;
    const char *metric;         /* or NULL */
    struct grouping by;         /* of sampled stacks */
    bool has_stacks;            /* the stack samples go in */
    struct string_set warnings; /* for the format to add to */
};

struct export_format {
    const char *name;
    const char *help; /* for --help; it may have several lines */
    /* Writes through staged_files.h, and leaves the commit to its caller. Returns NULL, or a message for
     * free(). */
    char *(*write)(struct export_request *request);
    bool is_timeline;
    bool takes_metric;
    bool has_stacks; /* unless it is told otherwise */
};

/* Each format's `write`, then its other fields. */
#define EXPORT_FORMATS(X)                                                                                    \
    X(perfetto_write, .name = "perfetto", .help = "a timeline, for Perfetto's viewer", .is_timeline = true,  \
      .has_stacks = true)                                                                                    \
    X(chrome_write, .name = "chrome", .help = "the same as trace JSON", .is_timeline = true,                 \
      .has_stacks = true)                                                                                    \
    X(folded_write, .name = "folded", .help = "stacks, for a flame graph", .takes_metric = true)             \
    X(html_write, .name = "html", .help = "one page to look at, which works offline", .has_stacks = true)    \
    X(rocprof_write, .name = "rocprof-csv", .help = "kernels and their counters, as rocprofv3\nwrites them")

#define EXPORT_DECLARE(function, ...) char *function(struct export_request *request);
EXPORT_FORMATS(EXPORT_DECLARE)

/* Ends with an entry that has no name. */
extern const struct export_format export_formats[];

#endif
