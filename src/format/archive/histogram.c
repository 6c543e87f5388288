#include "format/archive/histogram.h"

#include <stdlib.h>

#define LOOSE_MAX 32
#define LOOSE_STEP 8
#define BUCKET_STEP 32

static uint64_t middle_of(uint32_t bucket)
{
    uint32_t shift = (uint32_t)excess(bucket >> HISTOGRAM_BITS, 1);
    return ((uint64_t)(bucket - (shift << HISTOGRAM_BITS)) << shift) + (1ULL << shift) / 2;
}

uint64_t histogram_value(const struct histogram *histogram, uint32_t index)
{
    return histogram->bucket_count       ? middle_of(histogram->first_bucket + index)
           : histogram->value_count == 1 ? histogram->only_value
                                         : histogram->items[index];
}

/* Gives it buckets for at least these, and puts any loose values in theirs. */
static void cover(struct histogram *histogram, uint32_t first, uint32_t last)
{
    struct histogram old = *histogram;
    if (old.bucket_count && first >= old.first_bucket && last < (uint32_t)old.first_bucket + old.bucket_count)
        return;
    if (histogram_size(&old)) {
        first = (uint32_t)min_u64(first, histogram_bucket(histogram_value(&old, 0)));
        last = (uint32_t)max_u64(last, histogram_bucket(histogram_value(&old, histogram_size(&old) - 1)));
    }
    first -= first % BUCKET_STEP;
    uint32_t count = (last / BUCKET_STEP + 1) * BUCKET_STEP - first;
    *histogram =
        (struct histogram){{heap_zeroed(count, sizeof(uint64_t))}, 0, (uint16_t)first, (uint16_t)count};
    for (uint32_t i = 0; i < histogram_size(&old); i++)
        histogram->items[histogram_bucket(histogram_value(&old, i)) - first] += histogram_count(&old, i);
    free(histogram_memory(&old));
}

static void add_loose(struct histogram *histogram, uint64_t value)
{
    size_t place = histogram->value_count++;
    if (!place) {
        histogram->only_value = value;
        return;
    }
    if (place == 1) {
        uint64_t first = histogram->only_value;
        histogram->items = heap_zeroed(LOOSE_STEP, sizeof value);
        histogram->items[0] = first;
    }
    if (place % LOOSE_STEP == 0)
        histogram->items = heap_checked(reallocarray(histogram->items, place + LOOSE_STEP, sizeof value));
    for (; place && histogram->items[place - 1] > value; place--)
        histogram->items[place] = histogram->items[place - 1];
    histogram->items[place] = value;
}

void histogram_add_many(struct histogram *histogram, uint64_t value, uint64_t count)
{
    if (count == 1 && !histogram->bucket_count && histogram->value_count < LOOSE_MAX) {
        add_loose(histogram, value);
        return;
    }
    cover(histogram, histogram_bucket(value), histogram_bucket(value));
    histogram->items[histogram_bucket(value) - histogram->first_bucket] += count;
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    for (uint32_t i = 0; i < from->value_count; i++)
        histogram_add(into, histogram_value(from, i));
    if (!from->bucket_count)
        return;
    cover(into, from->first_bucket, from->first_bucket + from->bucket_count - 1U);
    for (uint32_t i = 0; i < from->bucket_count; i++)
        into->items[from->first_bucket - into->first_bucket + i] += from->items[i];
}

uint64_t histogram_percentile(const struct histogram *histogram, uint32_t percent)
{
    unsigned __int128 all = 0;
    for (uint32_t i = 0; i < histogram_size(histogram); i++)
        all += histogram_count(histogram, i);
    unsigned __int128 seen = 0;
    for (uint32_t i = 0; i < histogram_size(histogram); i++)
        if ((seen += histogram_count(histogram, i)) && 100 * seen >= percent * all)
            return histogram_value(histogram, i);
    return 0;
}

static void write_buckets(struct codec *codec, const struct histogram *histogram)
{
    uint32_t next = 0;
    for (uint32_t i = 0; i < histogram->bucket_count; i++) {
        if (!histogram->items[i])
            continue;
        codec_number(codec, histogram->items[i]);
        codec_number(codec, histogram->first_bucket + i - next);
        next = histogram->first_bucket + i + 1;
    }
    codec_number(codec, 0);
}

static void read_buckets(struct codec *codec, struct histogram *histogram)
{
    uint32_t first = (uint32_t)codec_below(codec, 0, HISTOGRAM_BUCKETS);
    cover(histogram, first, first + (uint32_t)codec_below(codec, 0, HISTOGRAM_BUCKETS - first));
    uint32_t end = (uint32_t)histogram->first_bucket + histogram->bucket_count;
    uint32_t next = 0;
    for (uint64_t count; (count = codec_number(codec, 0));) {
        next += (uint32_t)codec_below(codec, 0, end - next);
        codec->in.failed |= next < first;
        if (codec->in.failed)
            return;
        histogram->items[next++ - histogram->first_bucket] = count;
    }
}

void code_histogram(struct codec *codec, struct histogram *histogram)
{
    uint64_t loose =
        codec_below(codec, histogram->bucket_count ? LOOSE_MAX + 1 : histogram->value_count, LOOSE_MAX + 2);
    if (loose > LOOSE_MAX && codec->out) {
        codec_number(codec, histogram->first_bucket);
        codec_number(codec, histogram->bucket_count - 1U);
        write_buckets(codec, histogram);
    } else if (loose > LOOSE_MAX) {
        read_buckets(codec, histogram);
    }
    uint64_t value = 0;
    for (uint64_t i = 0; i < loose && loose <= LOOSE_MAX; i++) {
        value += codec_number(codec, codec->out ? histogram_value(histogram, (uint32_t)i) - value : 0);
        if (!codec->out)
            add_loose(histogram, value);
    }
}
