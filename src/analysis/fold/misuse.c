/* Counts a program's mistakes with the API, and words them. */
#include <stdlib.h>

#include "analysis/fold/fold.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"

#define UNITS_NAMED 10

static const struct {
    bool has_unit;
    const char *row;
} kinds[MISUSE_COUNT] = {
    [MISUSE_STRAY_END] = {true, WARN_STRAY_END},        [MISUSE_END_SKIPPED] = {true, WARN_END_SKIPPED},
    [MISUSE_TOO_DEEP] = {true, WARN_TOO_DEEP},          [MISUSE_TOO_MANY_ASYNC] = {true, WARN_TOO_MANY_ASYNC},
    [MISUSE_OVERLAP] = {true, WARN_SPANS_OVERLAP},      [MISUSE_LATE_PHASE] = {true, WARN_LATE_PHASE},
    [MISUSE_COUNTER_FELL] = {false, WARN_COUNTER_FELL}, [MISUSE_BAD_ASSIST] = {false, WARN_BAD_ASSIST},
    [MISUSE_ZERO_ID] = {false, WARN_ZERO_ID},           [MISUSE_BAD_TOKEN] = {false, WARN_BAD_TOKEN},
    [MISUSE_REENTERED] = {false, WARN_REENTERED},
};

bool misuse_has_unit(enum misuse misuse)
{
    return kinds[misuse].has_unit;
}

static uint64_t key_of(enum misuse misuse, uint32_t unit)
{
    return (uint64_t)misuse << 32 | unit;
}

void misuses_add(struct misuses *misuses, enum misuse misuse, uint32_t unit, uint64_t times)
{
    /* Counts that have been read have no index. */
    for (size_t i = misuses->index.count; i < misuses->counts.count; i++)
        map_add(&misuses->index, key_of(misuses->counts.items[i].misuse, misuses->counts.items[i].unit));
    struct misuse_count *count =
        VECTOR_AT(&misuses->counts, map_number(&misuses->index, key_of(misuse, unit)));
    *count = (struct misuse_count){misuse, unit, count->times + times};
}

void misuses_report(struct misuses *misuses, const struct string_set *names, struct string_set *warnings)
{
    size_t units[MISUSE_COUNT] = {0};
    size_t seen[MISUSE_COUNT] = {0};
    VECTOR_EACH(count, &misuses->counts)
        units[count->misuse]++;
    VECTOR_EACH(count, &misuses->counts) {
        if (++seen[count->misuse] > UNITS_NAMED)
            continue;
        AUTO_FREE char *what =
            warning_new(kinds[count->misuse].row,
                        misuse_has_unit(count->misuse) ? names->strings.items[count->unit] : "");
        AUTO_FREE char *warning = warning_new(WARN_TIMES, what, count->times, plural(count->times));
        size_t more = excess(units[count->misuse], UNITS_NAMED);
        if (more && seen[count->misuse] == UNITS_NAMED)
            warnings_add(warnings, WARN_MORE_UNITS, warning, more, plural(more));
        else
            string_set_add(warnings, warning);
    }
    free(misuses->counts.items);
    map_free(&misuses->index);
}
