#include "analysis/fold/misuse.h"

#include <inttypes.h>
#include <stdlib.h>

#define UNITS_NAMED 10

static const struct {
    bool has_unit;
    const char *text;
} wordings[MISUSE_COUNT] = {
    [MISUSE_STRAY_END] = {true, "was ended without being open on that thread; the end was ignored"},
    [MISUSE_END_SKIPPED] = {true, "was still open when a span around it ended, and was ended with it"},
    [MISUSE_TOO_DEEP] = {true, "began too deep in other spans; its work is under '[too deep]'"},
    [MISUSE_TOO_MANY_ASYNC] = {true, "began while too many async spans were open, and was not recorded"},
    [MISUSE_OVERLAP] = {true, "began while a span was open on another thread; under --scope process each "
                              "counts the other's work too, so their counts are ambiguous"},
    [MISUSE_LATE_PHASE] = {true, "was open when another thread changed the phase; its counts up to its next "
                                 "span boundary are shown in the earlier phase"},
    [MISUSE_COUNTER_FELL] = {false, "a custom counter fell, so the spans that were open do not measure it"},
    [MISUSE_BAD_ASSIST] = {false,
                           "ergon_assist_begin() was given a token that is zero or stale; it was ignored"},
    [MISUSE_ZERO_ID] = {false, "a span was begun with the id 0, and was not recorded"},
    [MISUSE_BAD_TOKEN] =
        {false, "ergon_async_end() was given a token that is zero, used or made up; it was ignored"},
    [MISUSE_REENTERED] = {false, "a call was ignored, because it came from a signal handler or a counter's "
                                 "callback that had interrupted ergon"},
};

bool misuse_has_unit(enum misuse misuse)
{
    return wordings[misuse].has_unit;
}

static uint64_t key_of(enum misuse misuse, uint32_t unit)
{
    return (uint64_t)misuse << 32 | unit;
}

void misuses_add(struct misuses *misuses, enum misuse misuse, uint32_t unit, uint64_t times)
{
    /* Counts that have been read have no index. */
    for (size_t i = misuses->index.count; i < misuses->counts.count; i++)
        map_put(&misuses->index, key_of(misuses->counts.items[i].misuse, misuses->counts.items[i].unit),
                (uint32_t)i + 1);
    uint64_t key = key_of(misuse, unit);
    uint32_t index = map_get(&misuses->index, key);
    if (!index) {
        *VECTOR_PUSH(&misuses->counts) = (struct misuse_count){misuse, unit, 0};
        index = (uint32_t)misuses->counts.count;
        map_put(&misuses->index, key, index);
    }
    misuses->counts.items[index - 1].times += times;
}

void misuses_report(struct misuses *misuses, struct profile *profile)
{
    size_t seen[MISUSE_COUNT] = {0};
    VECTOR_EACH(count, &misuses->counts) {
        const char *text = wordings[count->misuse].text;
        const char *times = count->times == 1 ? "time" : "times";
        if (!misuse_has_unit(count->misuse))
            profile_warn(profile, "%s (%" PRIu64 " %s)", text, count->times, times);
        else if (seen[count->misuse]++ < UNITS_NAMED)
            profile_warn(profile, "'%.200s' %s (%" PRIu64 " %s)", profile->units.strings.items[count->unit],
                         text, count->times, times);
    }
    for (size_t i = 0; i < MISUSE_COUNT; i++)
        if (seen[i] > UNITS_NAMED)
            profile_warn(profile, "each of %zu more units %s", seen[i] - UNITS_NAMED, wordings[i].text);
    free(misuses->counts.items);
    map_free(&misuses->index);
}
