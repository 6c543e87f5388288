#include "analysis/compare/means.h"

#include <stdlib.h>

#include "analysis/query/sort.h"

static double rank_of(const struct series *series, const struct series_unit *unit, const struct sort_key *key)
{
    struct series_cell cell = series_cell(series, unit, key->metric);
    switch (key->field) {
    case SORT_NAME:
        return 0;
    case SORT_CALLS:
        return unit->calls;
    case SORT_TOTAL:
        return cell.total.count ? cell.total.mean : -1;
    case SORT_MEAN:
        return cell.total.count && unit->calls ? cell.total.mean / series_calls(series, unit) : -1;
    case SORT_MIN:
    case SORT_MAX:
        return cell.lacks_extremes ? -1 : (double)(key->field == SORT_MIN ? cell.min : cell.max);
    default:
        return cell.self.count ? cell.self.mean : -1;
    }
}

static int by_rank(const void *left, const void *right)
{
    const struct means_line *a = left;
    const struct means_line *b = right;
    if (a->unit->kind != b->unit->kind)
        return (int)a->unit->kind - (int)b->unit->kind;
    return a->rank != b->rank ? (a->rank < b->rank) - (a->rank > b->rank)
                              : strcmp(a->unit->label, b->unit->label);
}

char *means_build(struct means *means, const struct series *series, const struct view_options *options)
{
    *means = (struct means){.series = series};
    struct sort_key key;
    char *error = sort_key_parse(&key, options->sort, &series->about, &(ratio_list){0}, false);
    if (error)
        return error;
    if (key.field >= SORT_P50 && key.field <= SORT_P99)
        return heap_format("percentiles are those of one run; report a repeat, such as %s",
                           series->list.paths.items[0]);
    VECTOR_EACH(unit, &series->units)
        if (unit->kind != ROW_UNIT || filter_keeps(options->include, options->exclude, unit->label))
            *VECTOR_PUSH(&means->lines) = (struct means_line){unit, rank_of(series, unit, &key)};
    if (means->lines.count)
        qsort(means->lines.items, means->lines.count, sizeof *means->lines.items, by_rank);
    size_t kept = 0;
    VECTOR_EACH(line, &means->lines)
        if (!options->top || kept < options->top || line->unit->kind != ROW_UNIT)
            means->lines.items[kept++] = *line;
    means->rows_cut = means->lines.count - kept;
    means->lines.count = kept;
    return NULL;
}
