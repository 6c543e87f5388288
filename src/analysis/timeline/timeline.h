/* A run as slices and values on tracks, streamed to a format. See docs/timelines.md. */
#ifndef ERGON_ANALYSIS_TIMELINE_TIMELINE_H
#define ERGON_ANALYSIS_TIMELINE_TIMELINE_H

#include "base/containers/map.h"
#include "format/record/records.h"
#include "plan/range_list.h"

/* Every time here is in ns since the run's start. */
struct timeline_options {
    uint64_t from_ns;
    uint64_t to_ns; /* 0: no limit */
    uint64_t min_duration_ns;
    struct range_list ranks;
    bool omits_samples;
};

enum track_kind {
    TRACK_PROCESS, /* or a node; the others each belong to one */
    TRACK_THREAD,
    TRACK_ROW, /* of slices that no thread has; or under a thread, of its samples */
    TRACK_COUNTER,
};

/* No two processes have one pid, and no two threads or rows one tid. */
struct track {
    enum track_kind kind;
    uint32_t id; /* from 1 */
    uint32_t parent;
    uint32_t pid;
    uint32_t tid;
};

enum category {
    CATEGORY_SPAN,
    CATEGORY_ASSIST,
    CATEGORY_ASYNC,
    CATEGORY_PHASE,
    CATEGORY_LAUNCH,
    CATEGORY_KERNEL,
    CATEGORY_TRANSFER,
    CATEGORY_GAP,
    CATEGORY_SAMPLE,
    CATEGORY_COUNT,
};

extern const char *const category_names[CATEGORY_COUNT];

enum name_kind {
    NAME_OF_SLICE,
    NAME_OF_ARGUMENT,
    NAME_KIND_COUNT,
};

struct argument {
    uint32_t name;
    uint32_t decimals; /* the value is in steps of 10^-decimals */
    uint64_t value;
};

#define ARGUMENTS_MAX (EVENT_INDICES_MAX + 8)

struct slice {
    uint64_t start_ns;
    uint64_t flow; /* if not 0, it joins a launch to its dispatch */
    uint32_t name;
    enum category category;
};

/* It is large, so set its first two fields and do not zero it. */
struct slice_end {
    uint64_t end_ns;
    uint32_t argument_count;
    struct argument arguments[ARGUMENTS_MAX];
};

/* A format. Names and tracks come before their use. The begins and ends of a track nest, and come in the
 * order of time but for launches. */
struct timeline_sink {
    void *context;
    const int *error; /* the timeline stops once it is set */
    void (*start)(void *context, uint64_t start_wall_ns);
    /* Each kind is numbered from 1, in order. */
    void (*name)(void *context, enum name_kind kind, uint32_t number, const char *text);
    /* A thread's comes again if it is renamed. */
    void (*track)(void *context, const struct track *track, const char *name);
    void (*begin)(void *context, const struct track *track, const struct slice *slice);
    void (*end)(void *context, const struct track *track, const struct slice *slice,
                const struct slice_end *end);
    void (*value)(void *context, const struct track *track, uint64_t time_ns, double value);
};

/* Returns NULL, or a message for free(). */
char *timeline_stream(const char *run, const struct timeline_options *options,
                      const struct timeline_sink *sink, struct string_set *warnings);

#endif
