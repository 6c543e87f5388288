/* The slowest single spans of a tree: so many of each unit and kind, under each root. */
#ifndef ERGON_FORMAT_ARCHIVE_SLOWEST_H
#define ERGON_FORMAT_ARCHIVE_SLOWEST_H

#include "format/archive/tree.h"

/* The limit in a summary, unless slowest_cap() lowers it. */
#define SLOWEST_STORED 10

struct slow_span {
    uint32_t node;
    uint32_t phase;    /* that it ended in; a dispatch's is that of its launch */
    uint64_t start_ns; /* monotonic */
    uint64_t time_ns;
};

/* Zero it to start, and set its limit. The limit may be lowered at any time. */
struct slowest {
    uint32_t limit;
    VECTOR(struct slow_span) spans; /* more than the limit allows, until it is trimmed */
    size_t trimmed_count;           /* not stored */
};

/* For a span that takes at least its node's `slow_from_ns`, which this raises from time to time. */
void slowest_add(struct slowest *slowest, struct tree *tree, struct slow_span span);

/* Drops the spans that are over the limit. */
void slowest_trim(struct slowest *slowest, struct tree *tree);

/* Lowers the limit until the spans are few enough to store. */
void slowest_cap(struct slowest *slowest, struct tree *tree);

void code_slowest(struct codec *codec, struct slowest *slowest, const struct tree *tree);

#endif
