#include "format/archive/interval_set.h"

#include <stdlib.h>

#define INTERVALS_MAX 16384

static int compare_starts(const void *left, const void *right)
{
    uint64_t a = ((const struct interval *)left)->start;
    uint64_t b = ((const struct interval *)right)->start;
    return (a > b) - (a < b);
}

/* Sorts them, and joins those that touch. Returns how many are left. */
static size_t join(struct interval *intervals, size_t count)
{
    size_t sorted = 1;
    while (sorted < count && intervals[sorted - 1].start <= intervals[sorted].start)
        sorted++;
    if (sorted < count)
        qsort(intervals, count, sizeof *intervals, compare_starts);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept && intervals[i].start <= intervals[kept - 1].end)
            intervals[kept - 1].end = max_u64(intervals[kept - 1].end, intervals[i].end);
        else
            intervals[kept++] = intervals[i];
    }
    return kept;
}

void covered_add(struct covered *a, struct covered b)
{
    uint64_t length_a = interval_length(a->extent);
    uint64_t length_b = interval_length(b.extent);
    uint64_t both = excess(min_u64(a->extent.end, b.extent.end), max_u64(a->extent.start, b.extent.start));
    double twice =
        both ? (double)both * ((double)a->likely / (double)length_a) * ((double)b.likely / (double)length_b)
             : 0;
    a->low = max_u64(max_u64(a->low, b.low), excess(a->low + b.low, both));
    a->high = min_u64(a->high + b.high,
                      min_u64(a->high, length_a - both) + min_u64(b.high, length_b - both) + both);
    a->likely = excess(a->likely + b.likely, twice < (double)both ? (uint64_t)twice : both);
    a->likely = min_u64(max_u64(a->likely, a->low), a->high);
    a->extent = interval_hull(a->extent, b.extent);
}

/* A bin is 2^this long and starts at a multiple of that, so those of any two sets nest. */
static unsigned bin_bits(struct interval extent)
{
    unsigned bits = 0;
    while ((extent.end >> bits) - (extent.start >> bits) >= INTERVAL_BINS)
        bits++;
    return bits;
}

/* Adds a set's bins, or NULL, to bins of the same size or larger. */
static void add_bins(struct covered *into, const struct covered *from, unsigned bits)
{
    struct covered widened[INTERVAL_BINS] = {0};
    for (size_t i = 0; from && i < INTERVAL_BINS; i++)
        covered_add(&widened[(from[i].extent.start >> bits) % INTERVAL_BINS], from[i]);
    for (size_t i = 0; i < INTERVAL_BINS; i++)
        covered_add(&into[i], widened[i]);
}

/* Gives the set bins that fit its extent, and adds others to them. */
static void rebin(struct interval_set *set, const struct covered *more)
{
    struct covered *bins = heap_zeroed(INTERVAL_BINS, sizeof *bins);
    add_bins(bins, set->bins, bin_bits(set->extent));
    add_bins(bins, more, bin_bits(set->extent));
    free(set->bins);
    set->bins = bins;
}

void interval_set_shrink(struct interval_set *set, size_t kept)
{
    struct interval *intervals = set->intervals.items;
    set->intervals.count = join(intervals, set->intervals.count);
    size_t summed = excess(set->intervals.count, kept);
    if (!summed)
        return;
    unsigned bits = bin_bits(set->extent);
    struct covered bins[INTERVAL_BINS] = {0};
    for (size_t i = 0; i < summed; i++) {
        for (uint64_t start = intervals[i].start, length = 0; start < intervals[i].end; start += length) {
            length = min_u64(intervals[i].end - start, (1ULL << bits) - start % (1ULL << bits));
            covered_add(&bins[(start >> bits) % INTERVAL_BINS],
                        (struct covered){{start, start + length}, length, length, length});
        }
    }
    rebin(set, bins);
    set->intervals.count = kept;
    memmove(intervals, intervals + summed, kept * sizeof *intervals);
}

void interval_set_add(struct interval_set **set, struct interval interval)
{
    struct interval_set *to = *set = *set ? *set : heap_zeroed(1, sizeof **set);
    if (interval.end <= interval.start)
        return;
    to->extent = interval_hull(to->extent, interval);
    *VECTOR_PUSH(&to->intervals) = interval;
    if (to->intervals.count >= 2 * (size_t)INTERVALS_MAX)
        interval_set_shrink(to, INTERVALS_MAX);
}

void interval_set_merge(struct interval_set **into, const struct interval_set *from)
{
    if (!from)
        return;
    interval_set_add(into, (struct interval){0});
    (*into)->spans += from->spans;
    (*into)->extent = interval_hull((*into)->extent, from->extent);
    if (from->bins)
        rebin(*into, from->bins);
    VECTOR_EACH(interval, &from->intervals)
        interval_set_add(into, *interval);
}

struct covered interval_set_measure(const struct interval_set *set)
{
    struct interval_set *copy = NULL;
    struct covered sum = {0};
    interval_set_merge(&copy, set);
    if (copy)
        interval_set_shrink(copy, 0);
    for (size_t i = 0; copy && copy->bins && i < INTERVAL_BINS; i++) {
        sum.extent = copy->extent;
        sum.low += copy->bins[i].low;
        sum.likely += copy->bins[i].likely;
        sum.high += copy->bins[i].high;
    }
    interval_set_free(copy);
    return sum;
}

/* From a moment before it, so that the numbers are short. It must end by `limit`. */
static void code_interval(struct codec *codec, struct interval *interval, uint64_t origin, uint64_t limit)
{
    interval->start = origin + codec_below(codec, interval->start - origin, limit - origin + 1);
    interval->end =
        interval->start + codec_below(codec, interval->end - interval->start, limit - interval->start + 1);
}

void code_interval_set(struct codec *codec, struct interval_set **set)
{
    interval_set_add(set, (struct interval){0});
    struct interval_set *it = *set;
    it->intervals.count = join(it->intervals.items, it->intervals.count);
    CODE(codec, it->spans);
    code_interval(codec, &it->extent, 0, UINT64_MAX - 1);
    uint64_t origin = it->extent.start;
    CODE_EACH(codec, interval, &it->intervals) {
        code_interval(codec, interval, origin, it->extent.end);
        origin = interval->end;
    }
    if (codec_number(codec, it->bins != NULL) && !it->bins)
        it->bins = heap_zeroed(INTERVAL_BINS, sizeof *it->bins);
    for (struct covered *bin = it->bins; bin && bin < it->bins + INTERVAL_BINS; bin++) {
        if (!CODE(codec, bin->high))
            continue;
        code_interval(codec, &bin->extent, it->extent.start, it->extent.end);
        codec->in.failed |= bin->high > interval_length(bin->extent);
        bin->likely = bin->high - codec_below(codec, bin->high - bin->likely, bin->high + 1);
        bin->low = bin->likely - codec_below(codec, bin->likely - bin->low, bin->likely + 1);
    }
}

void interval_set_free(struct interval_set *set)
{
    if (!set)
        return;
    free(set->intervals.items);
    free(set->bins);
    free(set);
}

size_t times_until(const uint64_t *times, size_t count, uint64_t time_ns)
{
    return PARTITION_POINT(i, count, times[i] <= time_ns);
}
