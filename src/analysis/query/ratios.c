/* Instructions a cycle and miss rates, where a run has both events of one. */
#include "analysis/query/rows.h"

#include "events/ratio.h"

ratio_list ratios_find(const struct profile *profile)
{
    ratio_list ratios = {0};
    const struct metric *metrics = profile->metrics.items;
    for (uint32_t top = 0; top < profile->metrics.count; top++) {
        struct event_ratio known;
        if (!metrics[top].available || !event_ratio_of(metrics[top].generic, &known))
            continue;
        struct event_modes modes = event_modes_of(metrics[top].name);
        for (uint32_t bottom = 0; bottom < profile->metrics.count; bottom++) {
            if (!metrics[bottom].available || strcmp(metrics[bottom].generic, known.denominator) != 0 ||
                strcmp(event_modes_of(metrics[bottom].name).letters, modes.letters) != 0)
                continue;
            char *name = heap_format("%s%s%s", known.name, modes.letters[0] ? ":" : "", modes.letters);
            *VECTOR_PUSH(&ratios) = (struct ratio){name, known.is_rate, top, bottom};
            break;
        }
    }
    return ratios;
}

/* How many calls, or for a row that is no unit's how many threads, counted an event. */
static uint64_t coverage(const struct rows *rows, uint32_t row, uint32_t metric)
{
    const struct row *about = rows_at(rows, row);
    return about->shown.kind == ROW_UNIT
               ? rows_tallies(rows, row)[metric].measured
               : rows->threads_measured
                     .items[(size_t)about->root * rows->profile->tree.column_count + metric];
}

/* Whether the row's figure for an event stands for all of its work, though only some devices count the event.
 */
static bool is_whole(const struct rows *rows, uint32_t row, uint32_t metric)
{
    const struct profile *profile = rows->profile;
    const struct row *about = rows_at(rows, row);
    const struct tally *tally = &rows_tallies(rows, row)[metric];
    return !profile->metrics.items[metric].devices || profile_is_by(profile, BY_THREAD | BY_DEVICE) ||
           (about->shown.kind == ROW_UNIT && !tally->in_parts &&
            tally->measured == about->shown.calls - about->shown.async_calls - about->shown.filtered_calls);
}

/* A rotated event's estimate stands for all the calls, as does a total over the whole command. */
static bool covers_same_calls(const struct ratio *ratio, const struct rows *rows, uint32_t top,
                              uint32_t bottom)
{
    const struct profile *profile = rows->profile;
    uint32_t above = ratio->numerator;
    uint32_t below = ratio->denominator;
    if (profile->metrics.items[above].devices != profile->metrics.items[below].devices &&
        !(is_whole(rows, top, above) && is_whole(rows, bottom, below)))
        return false;
    const struct profile_pass *pass = rows_pass(rows, rows_at(rows, top));
    if (top != bottom || pass->rotates[above] || pass->rotates[below])
        return true;
    if (rows_at(rows, top)->shown.kind != ROW_UNIT &&
        (pass->totals[above].sum.known || pass->totals[below].sum.known))
        return pass->totals[above].sum.known == pass->totals[below].sum.known;
    return coverage(rows, top, above) == coverage(rows, bottom, below);
}

enum method ratio_value(const struct ratio *ratio, const struct rows *rows, uint32_t row, bool of_self,
                        double *value)
{
    uint32_t top_row = rows_measuring(rows, row, ratio->numerator);
    uint32_t bottom_row = rows_measuring(rows, row, ratio->denominator);
    if (!covers_same_calls(ratio, rows, top_row, bottom_row))
        return METHOD_UNAVAILABLE;
    struct figure top = rows_figure(rows, row, ratio->numerator);
    struct figure bottom = rows_figure(rows, row, ratio->denominator);
    uint64_t divisor = of_self ? bottom.self : bottom.total;
    if (top.method == METHOD_UNAVAILABLE || !divisor || (of_self && !top.has_self))
        return METHOD_UNAVAILABLE;
    *value = (double)(of_self ? top.self : top.total) / (double)divisor;
    return top_row != bottom_row ? METHOD_ESTIMATED : top.method > bottom.method ? top.method : bottom.method;
}
