/* Durations, to within 1/128, in at most 30 KiB however many there are. */
#ifndef ERGON_FORMAT_ARCHIVE_HISTOGRAM_H
#define ERGON_FORMAT_ARCHIVE_HISTOGRAM_H

#include "format/read/codec.h"

/* Each doubling has 2^this buckets. */
#define HISTOGRAM_BITS 6
#define HISTOGRAM_BUCKETS ((65 - HISTOGRAM_BITS) << HISTOGRAM_BITS)

/* Zero it to start. The first few values are kept as they are, which is smaller. */
struct histogram {
    union {
        uint64_t *items;
        uint64_t only_value; /* if `value_count` is 1 */
    };
    uint16_t value_count;  /* of values, until there are buckets */
    uint16_t first_bucket; /* of the counts, from then on */
    uint16_t bucket_count;
};

static inline uint32_t histogram_bucket(uint64_t value)
{
    uint32_t shift = 63 - HISTOGRAM_BITS - (uint32_t)__builtin_clzll(value | 1U << HISTOGRAM_BITS);
    return (shift << HISTOGRAM_BITS) + (uint32_t)(value >> shift);
}

void histogram_add_many(struct histogram *histogram, uint64_t value, uint64_t count);

static inline void histogram_add(struct histogram *histogram, uint64_t value)
{
    uint32_t place = histogram_bucket(value) - histogram->first_bucket;
    if (LIKELY(place < histogram->bucket_count))
        histogram->items[place]++;
    else
        histogram_add_many(histogram, value, 1);
}

/* The values come in ascending order. Each is a span's own, or the middle of a bucket; a count may be 0. */
static inline uint32_t histogram_size(const struct histogram *histogram)
{
    return histogram->bucket_count ? histogram->bucket_count : histogram->value_count;
}

uint64_t histogram_value(const struct histogram *histogram, uint32_t index);

static inline uint64_t histogram_count(const struct histogram *histogram, uint32_t index)
{
    return histogram->bucket_count ? histogram->items[index] : 1;
}

void histogram_merge(struct histogram *into, const struct histogram *from);

/* The least value that `percent` of them do not exceed; 0 if there are none. */
uint64_t histogram_percentile(const struct histogram *histogram, uint32_t percent);

void code_histogram(struct codec *codec, struct histogram *histogram);

/* What it has allocated, for free(); or NULL. */
static inline void *histogram_memory(const struct histogram *histogram)
{
    return histogram->value_count == 1 ? NULL : histogram->items;
}

#endif
