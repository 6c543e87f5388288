/* A choice of ranks, or of each unit's calls, written as in "0,4-7" or rocprofv3's "[1, 3, [8-12]]". */
#ifndef ERGON_PLAN_RANGE_LIST_H
#define ERGON_PLAN_RANGE_LIST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RANGE_LIST_MAX 1024
#define CALL_RANGES_MAX 256
#define RANK_MAX (INT32_MAX - 1)

/* Ascending and disjoint; both ends belong. With none, every number is chosen. */
struct range_list {
    uint32_t count;
    struct number_range {
        uint64_t first;
        uint64_t last;
    } ranges[RANGE_LIST_MAX];
};

struct range_kind {
    const char *noun;
    uint64_t least;
    uint64_t most;
    uint32_t count_max;
};

extern const struct range_kind ranges_of_calls;
extern const struct range_kind ranges_of_ranks;

/* Returns false with the cause in `error`, and an empty list. */
bool range_list_parse(struct range_list *list, const struct range_kind *kind, const char *text, char *error,
                      size_t error_size);

static inline bool range_list_has(const struct range_list *chosen, uint64_t number)
{
    for (uint32_t i = 0; i < chosen->count && chosen->ranges[i].first <= number; i++)
        if (number <= chosen->ranges[i].last)
            return true;
    return chosen->count == 0;
}

#endif
