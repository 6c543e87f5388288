#include "plan/iterations.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"

struct parser {
    const char *next;
    char *error;
    size_t error_size;
};

PRINTF_LIKE(2) static bool fail(const struct parser *parser, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(parser->error, parser->error_size, format, arguments);
    va_end(arguments);
    return false;
}

/* Takes `mark` if it comes next, white space aside. */
static bool take(struct parser *parser, char mark)
{
    parser->next += strspn(parser->next, " \t\r\n");
    if (*parser->next != mark)
        return false;
    parser->next += mark != '\0';
    return true;
}

static bool take_call(struct parser *parser, uint64_t *call)
{
    if (take(parser, '\0'))
        return fail(parser, "a number is missing at the end; write calls and ranges as in 1,3,8-12");
    if (*parser->next < '0' || *parser->next > '9')
        return fail(parser, "a number is missing at '%.20s'; write calls and ranges as in 1,3,8-12",
                    parser->next);
    for (*call = 0; *parser->next >= '0' && *parser->next <= '9'; parser->next++)
        if (__builtin_mul_overflow(*call, 10, call) ||
            __builtin_add_overflow(*call, *parser->next - '0', call))
            return fail(parser, "a number is too large; the limit is %" PRIu64, UINT64_MAX);
    return *call || fail(parser, "there is no call 0; calls are numbered from 1");
}

/* Merges the range with those that it overlaps or touches. Returns false if there is no room. */
static bool insert(struct iterations *iterations, struct iteration_range range)
{
    struct iteration_range *ranges = iterations->ranges;
    uint32_t from = 0;
    while (from < iterations->count && ranges[from].last < range.first - 1)
        from++;
    uint32_t to = from;
    for (; to < iterations->count && ranges[to].first - 1 <= range.last; to++) {
        range.first = min_u64(range.first, ranges[to].first);
        range.last = max_u64(range.last, ranges[to].last);
    }
    if (to == from && iterations->count == ITERATION_RANGES_MAX)
        return false;
    memmove(&ranges[from + 1], &ranges[to], (iterations->count - to) * sizeof *ranges);
    ranges[from] = range;
    iterations->count = iterations->count + 1 - (to - from);
    return true;
}

static bool take_range(struct parser *parser, struct iterations *iterations)
{
    struct iteration_range range = {0};
    if (!take_call(parser, &range.first))
        return false;
    range.last = range.first;
    if (take(parser, '-') && !take_call(parser, &range.last))
        return false;
    if (range.last < range.first)
        return fail(parser, "the range %" PRIu64 "-%" PRIu64 " runs backwards; write %" PRIu64 "-%" PRIu64,
                    range.first, range.last, range.last, range.first);
    return insert(iterations, range) ||
           fail(parser, "there are more than %d separate ranges; join some", ITERATION_RANGES_MAX);
}

/* Brackets mean nothing, but must pair up. As in rocprofv3, the comma between two items may be left out. */
static bool take_all(struct parser *parser, struct iterations *iterations)
{
    size_t depth = 0;
    for (bool more = !take(parser, '\0'); more; more = take(parser, ',') || !take(parser, '\0')) {
        size_t outside = depth;
        while (take(parser, '['))
            depth++;
        if (depth > outside && take(parser, ']'))
            depth--;
        else if (!take_range(parser, iterations))
            return false;
        for (; take(parser, ']'); depth--)
            if (!depth)
                return fail(parser, "a ']' closes nothing; remove it, or add a '['");
    }
    return !depth || fail(parser, "a '[' is never closed; add a ']'");
}

bool iterations_parse(struct iterations *iterations, const char *text, char *error, size_t error_size)
{
    struct parser parser = {.next = text, .error_size = error_size};
    parser.error = error;
    iterations->count = 0;
    if (take_all(&parser, iterations))
        return true;
    iterations->count = 0;
    return false;
}
