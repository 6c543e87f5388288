/* Which calls of each unit are counted, written as in "[1, 3, 5, [8-12]]". */
#ifndef ERGON_PLAN_ITERATIONS_H
#define ERGON_PLAN_ITERATIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ITERATION_RANGES_MAX 256

/* Ascending and disjoint; calls are numbered from 1, and both ends belong. With none, every call counts. */
struct iterations {
    uint32_t count;
    struct iteration_range {
        uint64_t first;
        uint64_t last;
    } ranges[ITERATION_RANGES_MAX];
};

/* Returns false with the cause in `error`. */
bool iterations_parse(struct iterations *iterations, const char *text, char *error, size_t error_size);

static inline bool iterations_contain(const struct iterations *iterations, uint64_t call)
{
    for (uint32_t i = 0; i < iterations->count && iterations->ranges[i].first <= call; i++)
        if (call <= iterations->ranges[i].last)
            return true;
    return iterations->count == 0;
}

#endif
