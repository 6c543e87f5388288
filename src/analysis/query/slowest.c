/* --slowest: the single spans that took the longest. */
#include "analysis/query/query.h"

#include <stdlib.h>

static int compare_spans(const void *left, const void *right)
{
    const struct single_span *a = left;
    const struct single_span *b = right;
    return a->time_ns != b->time_ns ? (a->time_ns < b->time_ns) - (a->time_ns > b->time_ns)
                                    : (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static void sort_spans(struct single_span *spans, size_t count)
{
    if (count)
        qsort(spans, count, sizeof *spans, compare_spans);
}

static void add_part(void *context, const struct result *part)
{
    struct result *slowest = context;
    uint64_t wanted = slowest->query.slowest;
    size_t had = slowest->spans.count;
    sort_spans(part->spans.items, part->spans.count);
    VECTOR_EACH(span, &part->spans)
        if (slowest->spans.count - had < wanted && result_keeps(part, span->row))
            *VECTOR_PUSH(&slowest->spans) = (struct single_span){
                result_take_row(slowest, part, &part->rows.items[span->row]), span->start_ns, span->time_ns};
    sort_spans(slowest->spans.items, slowest->spans.count);
    slowest->spans.count = min_u64(slowest->spans.count, wanted);
}

static void free_whole(void *whole)
{
    result_free(whole);
    free(whole);
}

void slowest_gather(struct result *result)
{
    static const struct result_source of_spans = {.free = free_whole};
    struct result *whole = heap_zeroed(1, sizeof *whole);
    *whole = *result;
    *result = (struct result){whole->query, whole->facts, .by = whole->query.by, .source = &of_spans,
                              .state = whole};
    string_set_add_all(&result->warnings, &whole->warnings);
    VECTOR_EACH(metric, &whole->metrics)
        *VECTOR_PUSH(&result->metrics) = *metric;
    result_each_part(whole, add_part, result);
}
