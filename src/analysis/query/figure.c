/* One metric of one row, with the method by which it is known. */
#include "analysis/query/rows.h"

static uint64_t rounded(double value)
{
    return value <= 0 ? 0 : value + 0.5 < (double)INT64_MAX ? (uint64_t)(value + 0.5) : INT64_MAX;
}

static void scale(struct figure *figure, double total_factor, double self_factor)
{
    figure->method = METHOD_ESTIMATED;
    figure->total = rounded((double)figure->total * total_factor);
    figure->self = min_u64(rounded((double)figure->self * self_factor), figure->total);
    figure->has_extremes = figure->has_interval = figure->doubtful = false;
}

static double running_share(uint64_t enabled_ns, uint64_t missed_ns)
{
    return missed_ns ? (double)excess(enabled_ns, missed_ns) / (double)max_u64(enabled_ns, 1) : 1;
}

/* The shares of a row's total and self time for which an event was on a counter. */
struct shares {
    double total;
    double self;
};

static struct shares shares_of_row(const struct rows *rows, uint32_t row, const struct event_total *whole)
{
    if (whole->known && rows_at(rows, row)->shown.kind != ROW_UNIT) {
        double share = running_share(whole->enabled_ns, whole->missed_ns);
        return (struct shares){share, share};
    }
    const struct tally *enabled = &rows_tallies(rows, row)[profile_enabled_column(rows->profile)];
    const struct tally *missed = &rows_tallies(rows, row)[profile_missed_column(rows->profile)];
    return (struct shares){running_share(enabled->total, missed->total),
                           running_share(enabled->self, missed->self)};
}

static struct shares shares_of_estimate(const struct row_estimate *estimate)
{
    return (struct shares){
        running_share(rounded(estimate->total.enabled_ns), rounded(estimate->total.missed_ns)),
        running_share(rounded(estimate->self.enabled_ns), rounded(estimate->self.missed_ns))};
}

static void allow_for_multiplexing(struct figure *figure, struct shares shares)
{
    if (shares.total < LEAST_RUNNING_SHARE)
        *figure = (struct figure){.calls = figure->calls};
    else if (shares.total < 1 || shares.self < 1)
        scale(figure, 1 / shares.total, 1 / (shares.self < LEAST_RUNNING_SHARE ? shares.total : shares.self));
}

static void take_estimate(struct figure *figure, const struct row_estimate *estimate)
{
    double total = 0;
    double self = 0;
    double low = 0;
    double high = 0;
    if (!estimate_value(&estimate->total, &total)) {
        *figure = (struct figure){.calls = figure->calls};
        return;
    }
    figure->method = METHOD_ESTIMATED;
    figure->has_self = estimate_value(&estimate->self, &self);
    figure->has_interval = estimate_interval(&estimate->total, &low, &high);
    figure->doubtful = figure->has_interval && estimate_is_doubtful(&estimate->total);
    figure->total = rounded(total);
    figure->self = min_u64(rounded(self), figure->total);
    figure->low = rounded(low);
    figure->high = rounded(high);
}

/* Only the whole of a node's energy is measured, and in a window only if its edges fall on readings. */
static struct figure energy_figure(const struct rows *rows, const struct row *about,
                                   const struct tally *tally)
{
    bool is_whole = about->shown.kind == ROW_ALL && !profile_divides_passes(rows->profile) &&
                    !profile_is_by(rows->profile, BY_RANK);
    uint64_t total = rows->by_path ? tally->total : tally->once;
    return (struct figure){
        .method = !is_whole        ? METHOD_MODELLED
                  : tally->guessed ? METHOD_ESTIMATED
                                   : METHOD_EXACT,
        .calls = about->shown.calls,
        .measured = about->shown.calls + about->assists,
        .total = total,
        .has_self = true,
        .self = tally->self,
        .has_interval = is_whole && !tally->guessed,
        .low = total,
        .high = total,
    };
}

struct figure wall_figure(const struct wall_time *wall, uint64_t calls, uint64_t measured)
{
    if (!wall->known)
        return (struct figure){.calls = calls};
    return (struct figure){
        .method = wall->low == wall->high ? METHOD_EXACT : METHOD_ESTIMATED,
        .calls = calls,
        .measured = measured,
        .total = wall->likely,
        .has_interval = true,
        .low = wall->low,
        .high = wall->high,
    };
}

static struct figure figure_in_pass(const struct rows *rows, uint32_t row, uint32_t column)
{
    const struct row *about = rows_at(rows, row);
    if (column == METRIC_WALL) {
        struct figure wall = wall_figure(&about->wall, about->shown.calls,
                                         about->shown.kind == ROW_UNIT ? about->shown.async_calls : 1);
        wall.is_absent = !about->wall.known && about->shown.kind != ROW_ALL;
        return wall;
    }
    const struct profile *profile = rows->profile;
    const struct metric *metric = &profile->metrics.items[column];
    const struct profile_pass *pass = rows_pass(rows, about);
    const struct tally *tally = &rows_tallies(rows, row)[column];
    if (!tally->measured)
        return (struct figure){.calls = about->shown.calls};
    if (metric->is_energy)
        return energy_figure(rows, about, tally);

    uint64_t total = rows->by_path ? tally->total : tally->once;
    struct figure figure = {
        .method = metric->derived ? METHOD_DERIVED : METHOD_EXACT,
        .calls = about->shown.calls,
        .measured = tally->measured,
        .total = total,
        .has_self = true,
        .self = tally->self,
        .has_extremes =
            about->shown.kind == ROW_UNIT && !tally->split && !tally->in_parts && tally->min <= tally->max,
        .min = tally->min,
        .max = tally->max,
        .has_interval = !metric->derived,
        .low = total,
        .high = total,
    };
    /* What is recorded of a span that never ended, or has a gap, is only the least that it cost. */
    bool cut_short = about->is_cut_short;
    bool may_lack_time = profile->has_untimed && about->shown.kind == ROW_UNIT;
    uint64_t countable = column != COLUMN_TIME ? row_countable_calls(about)
                         : may_lack_time       ? about->shown.calls
                                               : 0;
    bool lacks_calls = tally->measured < countable;
    bool sampled = pass->rotates[column] &&
                   (about->shown.kind == ROW_UNIT || !pass->totals[column].sum.known) &&
                   (lacks_calls || tally->split);
    bool is_guessed = tally->guessed && (about->shown.kind != ROW_ALL || !pass->totals[column].sum.known ||
                                         profile_is_by(profile, BY_DEVICE));
    if (sampled)
        take_estimate(&figure, rows_estimate(rows, row, column));
    else if (is_guessed || (pass->totals[column].is_partial && about->shown.kind != ROW_UNIT))
        scale(&figure, 1, 1);
    else if (lacks_calls && !metric->on_some_devices && !(metric->sources >> SOURCE_CALLBACK & 1))
        scale(&figure, (double)countable / (double)tally->measured,
              (double)countable / (double)tally->measured);
    if (metric->on_core_pmu && metric->available && figure.measured)
        allow_for_multiplexing(&figure, sampled ? shares_of_estimate(rows_estimate(rows, row, column))
                                                : shares_of_row(rows, row, &pass->totals[column].sum));
    figure.has_interval &= !cut_short;
    figure.has_extremes &= !cut_short;
    return figure;
}

uint32_t rows_measuring(const struct rows *rows, uint32_t row, uint32_t metric)
{
    if (!rows_at(rows, row)->next_pass)
        return row;
    uint32_t in_pass = row;
    do {
        if (figure_in_pass(rows, in_pass, metric).measured)
            return in_pass;
    } while ((in_pass = rows_at(rows, in_pass)->next_pass));
    return row;
}

struct figure rows_figure(const struct rows *rows, uint32_t row, uint32_t metric)
{
    return figure_in_pass(rows, rows_measuring(rows, row, metric), metric);
}
