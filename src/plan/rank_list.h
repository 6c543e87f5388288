/* Which ranks of a job are recorded, written as in "0,4-7". */
#ifndef ERGON_PLAN_RANK_LIST_H
#define ERGON_PLAN_RANK_LIST_H

#include <stdbool.h>
#include <stdint.h>

#define RANK_RANGES_MAX 1024
#define RANK_MAX (INT32_MAX - 1)

/* Ascending and disjoint; both ends belong. With none, every rank is recorded. */
struct rank_list {
    uint32_t count;
    struct rank_range {
        uint32_t first;
        uint32_t last;
    } ranges[RANK_RANGES_MAX];
};

/* "all" gives every rank. Returns NULL, or what is wrong. */
const char *rank_list_parse(struct rank_list *list, const char *text);

bool rank_list_has(const struct rank_list *list, uint32_t rank);

#endif
