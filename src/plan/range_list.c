#include "plan/range_list.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

const struct range_kind ranges_of_calls = {"call", 1, UINT64_MAX, CALL_RANGES_MAX};
const struct range_kind ranges_of_ranks = {"rank", 0, RANK_MAX, RANGE_LIST_MAX};

struct parser {
    struct range_list *list;
    const struct range_kind *kind;
    const char *next;
    char *error;
    size_t error_size;
};

#define FAIL(parser, ...) text_fail((parser)->error, (parser)->error_size, __VA_ARGS__)

/* Takes `mark` if it comes next, white space aside. */
static bool take(struct parser *parser, char mark)
{
    parser->next += strspn(parser->next, " \t\r\n");
    if (*parser->next != mark)
        return false;
    parser->next += mark != '\0';
    return true;
}

static bool take_number(struct parser *parser, uint64_t *number)
{
    const struct range_kind *kind = parser->kind;
    if (take(parser, '\0'))
        return FAIL(parser, "a number is missing at the end; write %ss and ranges as in 1,3,8-12",
                    kind->noun);
    if (*parser->next < '0' || *parser->next > '9')
        return FAIL(parser, "a number is missing at '%.20s'; write %ss and ranges as in 1,3,8-12",
                    parser->next, kind->noun);
    for (*number = 0; *parser->next >= '0' && *parser->next <= '9'; parser->next++)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, *parser->next - '0', number) || *number > kind->most)
            return FAIL(parser, "a number is too large; the limit is %" PRIu64, kind->most);
    return *number >= kind->least ||
           FAIL(parser, "there is no %s 0; %ss are numbered from 1", kind->noun, kind->noun);
}

/* Merges the range with those that it overlaps or touches. Returns false if there is no room. */
static bool insert(struct range_list *list, uint32_t count_max, struct number_range range)
{
    struct number_range *ranges = list->ranges;
    uint32_t from = 0;
    while (from < list->count && ranges[from].last < excess(range.first, 1))
        from++;
    uint32_t to = from;
    for (; to < list->count && excess(ranges[to].first, 1) <= range.last; to++) {
        range.first = min_u64(range.first, ranges[to].first);
        range.last = max_u64(range.last, ranges[to].last);
    }
    if (to == from && list->count == count_max)
        return false;
    memmove(&ranges[from + 1], &ranges[to], (list->count - to) * sizeof *ranges);
    ranges[from] = range;
    list->count = list->count + 1 - (to - from);
    return true;
}

static bool take_range(struct parser *parser)
{
    struct number_range range = {0};
    if (!take_number(parser, &range.first))
        return false;
    range.last = range.first;
    if (take(parser, '-') && !take_number(parser, &range.last))
        return false;
    if (range.last < range.first)
        return FAIL(parser, "the range %" PRIu64 "-%" PRIu64 " runs backwards; write %" PRIu64 "-%" PRIu64,
                    range.first, range.last, range.last, range.first);
    return insert(parser->list, parser->kind->count_max, range) ||
           FAIL(parser, "there are more than %u separate ranges; join some", parser->kind->count_max);
}

/* Brackets mean nothing, but must pair up. As in rocprofv3, the comma between two items may be left out. */
static bool take_all(struct parser *parser)
{
    size_t depth = 0;
    for (bool more = !take(parser, '\0'); more; more = take(parser, ',') || !take(parser, '\0')) {
        size_t outside = depth;
        while (take(parser, '['))
            depth++;
        if (depth > outside && take(parser, ']'))
            depth--;
        else if (!take_range(parser))
            return false;
        for (; take(parser, ']'); depth--)
            if (!depth)
                return FAIL(parser, "a ']' closes nothing; remove it, or add a '['");
    }
    return !depth || FAIL(parser, "a '[' is never closed; add a ']'");
}

bool range_list_parse(struct range_list *list, const struct range_kind *kind, const char *text, char *error,
                      size_t error_size)
{
    list->count = 0;
    if (take_all(&(struct parser){list, kind, text, error, error_size}))
        return true;
    list->count = 0;
    return false;
}
