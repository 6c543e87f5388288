#include "plan/rank_list.h"

#include <string.h>

#include "base/util.h"

static bool take_rank(const char **next, uint32_t *rank)
{
    const char *start = *next + strspn(*next, " ");
    const char *end = start;
    uint64_t value = 0;
    for (; *end >= '0' && *end <= '9' && value <= RANK_MAX; end++)
        value = value * 10 + (uint64_t)(*end - '0');
    *rank = (uint32_t)value;
    *next = end + strspn(end, " ");
    return end > start && value <= RANK_MAX;
}

static bool add(struct rank_list *list, struct rank_range range)
{
    uint32_t kept = 0;
    uint32_t place = 0;
    for (uint32_t i = 0; i < list->count; i++) {
        struct rank_range old = list->ranges[i];
        if (old.last + 1 < range.first || range.last + 1 < old.first) {
            place += old.last < range.first;
            list->ranges[kept++] = old;
        } else {
            range.first = (uint32_t)min_u64(range.first, old.first);
            range.last = (uint32_t)max_u64(range.last, old.last);
        }
    }
    if (kept == RANK_RANGES_MAX)
        return false;
    memmove(&list->ranges[place + 1], &list->ranges[place], (kept - place) * sizeof range);
    list->ranges[place] = range;
    list->count = kept + 1;
    return true;
}

/* Returns NULL, or what is wrong. */
static const char *take_all(struct rank_list *list, const char *next)
{
    static const char usage[] = "it takes ranks from 0 and ranges, as in 0,4-7";
    do {
        struct rank_range range;
        if (!take_rank(&next, &range.first))
            return usage;
        range.last = range.first;
        if (*next == '-' && (next++, !take_rank(&next, &range.last)))
            return usage;
        if (range.last < range.first)
            return "a range runs backwards; put the lower rank first";
        if (!add(list, range))
            return "it has more than 1024 separate ranges; join some";
    } while (*next++ == ',');
    return next[-1] ? usage : NULL;
}

const char *rank_list_parse(struct rank_list *list, const char *text)
{
    list->count = 0;
    const char *cause = strcmp(text, "all") != 0 ? take_all(list, text) : NULL;
    if (cause)
        list->count = 0;
    return cause;
}

bool rank_list_has(const struct rank_list *list, uint32_t rank)
{
    for (uint32_t i = 0; i < list->count && list->ranges[i].first <= rank; i++)
        if (rank <= list->ranges[i].last)
            return true;
    return list->count == 0;
}
