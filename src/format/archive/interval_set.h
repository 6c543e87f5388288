/* The union of time intervals, in bounded memory: how long anything of some kind was going on.
 *
 * Intervals are kept as they are up to a limit. Beyond it the oldest are summed into a few bins. The length
 * stays exact unless something is later added where a bin has lost the detail, and then it has bounds. */
#ifndef ERGON_FORMAT_ARCHIVE_INTERVAL_SET_H
#define ERGON_FORMAT_ARCHIVE_INTERVAL_SET_H

#include "format/read/codec.h"

#define INTERVAL_BINS 16

struct interval {
    uint64_t start;
    uint64_t end;
};

/* How much of its extent is covered. */
struct covered {
    struct interval extent;
    uint64_t low;
    uint64_t likely;
    uint64_t high;
};

/* The likely length takes the two to be independent where their extents overlap. */
void covered_add(struct covered *a, struct covered b);

struct interval_set {
    uint64_t spans; /* that it stands for; its user counts them */
    struct interval extent;
    VECTOR(struct interval) intervals;
    struct covered *bins; /* NULL until they are needed */
};

/* An empty set is NULL. The calls that add to one allocate it. */
void interval_set_add(struct interval_set **set, struct interval interval);
void interval_set_merge(struct interval_set **into, const struct interval_set *from);

/* Sums all but the latest `kept` intervals into the bins. */
void interval_set_shrink(struct interval_set *set, size_t kept);

struct covered interval_set_measure(const struct interval_set *set);

void code_interval_set(struct codec *codec, struct interval_set **set);
void interval_set_free(struct interval_set *set);

/* How many of these ascending times are at or before `time_ns`. */
size_t times_until(const uint64_t *times, size_t count, uint64_t time_ns);

static inline uint64_t interval_length(struct interval interval)
{
    return excess(interval.end, interval.start);
}

/* Times that are far beyond any clock's, as in a damaged file, all become one moment. */
static inline struct interval interval_shift(struct interval interval, uint64_t offset)
{
    return (struct interval){min_u64(interval.start + offset, INT64_MAX),
                             min_u64(interval.end + offset, INT64_MAX)};
}

/* If they do not overlap, it ends before it starts. */
static inline struct interval interval_overlap(struct interval a, struct interval b)
{
    return (struct interval){max_u64(a.start, b.start), min_u64(a.end, b.end)};
}

/* The least interval that holds both. One that ends at 0 is none. */
static inline struct interval interval_hull(struct interval a, struct interval b)
{
    return !a.end ? b : !b.end ? a : (struct interval){min_u64(a.start, b.start), max_u64(a.end, b.end)};
}

#endif
