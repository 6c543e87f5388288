#include "output/html/series.h"

#include <math.h>

#include "base/util.h"

static void merge_point(struct point *into, struct point from)
{
    if (from.weight_ns <= 0)
        return;
    into->min = into->weight_ns > 0 ? fmin(into->min, from.min) : from.min;
    into->max = into->weight_ns > 0 ? fmax(into->max, from.max) : from.max;
    into->weight_ns += from.weight_ns;
    into->sum += from.sum;
}

void series_widen(struct series *series, uint32_t step_bits)
{
    for (; series->step_bits < step_bits; series->step_bits++)
        for (uint32_t i = 1; i < SERIES_POINTS; i++) {
            merge_point(&series->points[i / 2], series->points[i]);
            series->points[i] = (struct point){0};
        }
}

void series_add(struct series *series, uint64_t from_ns, uint64_t to_ns, double value)
{
    while (to_ns >> series->step_bits >= SERIES_POINTS)
        series_widen(series, series->step_bits + 1);
    uint64_t step_ns = (uint64_t)1 << series->step_bits;
    while (from_ns < to_ns) {
        uint64_t length_ns = min_u64(to_ns - from_ns, step_ns - from_ns % step_ns);
        merge_point(&series->points[from_ns / step_ns],
                    (struct point){(double)length_ns, value * (double)length_ns, value, value});
        from_ns += length_ns;
    }
}
