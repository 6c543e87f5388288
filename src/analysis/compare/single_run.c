#include "analysis/compare/single_run.h"

#include <math.h>

#include "analysis/compare/statistics.h"

/* The spans of one run share its clock speed, memory layout and neighbours, so their spread misses what
 * differs between runs. These standard deviations stand in for that. */
#define UNSTEADY_SHARE 0.10
#define STEADY_SHARE 0.01
#define PREEMPTION_NS 2e6
#define STRAY_EVENTS 3

/* From this many spans on, a disturbance of one shows in their spread. */
#define ENOUGH_SPANS 10

static double square(double value)
{
    return value * value;
}

/* Whether it depends on the machine's state, and not only on what the program does. */
static bool is_unsteady(const struct metric *metric)
{
    if (strcmp(metric->generic, "instructions") == 0 || strcmp(metric->generic, "branches") == 0)
        return false;
    return metric_is_duration(metric) || metric->is_energy || metric->on_core_pmu ||
           strcmp(metric->generic, "context-switches") == 0 || strcmp(metric->generic, "cpu-migrations") == 0;
}

static double variance_of_sum(const struct histogram *durations)
{
    struct moments spans = {0};
    for (uint32_t i = 0; i < histogram_size(durations); i++)
        moments_add(&spans, (double)histogram_value(durations, i), (double)histogram_count(durations, i));
    return spans.count > 1 ? spans.squares * spans.count / (spans.count - 1) : 0;
}

/* The most that values with this mean and these extremes can vary. */
static double variance_within_extremes(const struct figure *figure)
{
    double mean = (double)figure->total / (double)figure->measured;
    return fmax((double)figure->measured * ((double)figure->max - mean) * (mean - (double)figure->min), 0);
}

static double variance_within_run(const struct result_row *about, uint32_t column,
                                  const struct figure *figure)
{
    if (figure->method == METHOD_ESTIMATED || figure->method == METHOD_SAMPLED)
        return figure->has_interval && !figure->doubtful
                   ? square((double)excess(figure->high, figure->low) / 2 / student_95(INFINITY))
                   : NAN;
    if (column == METRIC_TIME)
        return variance_of_sum(&about->durations);
    return figure->has_extremes ? variance_within_extremes(figure) : 0;
}

struct single_run_noise single_run_noise(const struct result *run, uint32_t row, uint32_t column,
                                         const struct figure *figure)
{
    const struct metric *metric = &run->metrics.items[column];
    double total = (double)figure->total;
    double within = variance_within_run(&run->rows.items[row], column, figure);
    bool has_few = figure->measured < ENOUGH_SPANS;
    if (is_unsteady(metric)) {
        double rare = metric_is_duration(metric) ? PREEMPTION_NS : STRAY_EVENTS;
        double disturbance = within + total + (has_few ? square(rare) : 0);
        return (struct single_run_noise){disturbance + square(UNSTEADY_SHARE * total), disturbance};
    }
    bool never_varied = figure->method == METHOD_EXACT && figure->has_extremes && figure->measured > 1 &&
                        figure->min == figure->max;
    return (struct single_run_noise){.whole =
                                         never_varied ? 0 : within + total + square(STEADY_SHARE * total)};
}
