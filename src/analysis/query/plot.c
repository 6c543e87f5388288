/* Values over time, as a fixed number of points that widen as time goes on. */
#include "analysis/query/curves.h"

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

void plot_widen(struct plot *plot, uint32_t step_bits)
{
    for (; plot->step_bits < step_bits; plot->step_bits++)
        for (uint32_t i = 1; i < PLOT_POINTS; i++) {
            merge_point(&plot->points[i / 2], plot->points[i]);
            plot->points[i] = (struct point){0};
        }
}

void plot_add(struct plot *plot, uint64_t from_ns, uint64_t to_ns, double value)
{
    while (to_ns >> plot->step_bits >= PLOT_POINTS)
        plot_widen(plot, plot->step_bits + 1);
    uint64_t step_ns = (uint64_t)1 << plot->step_bits;
    while (from_ns < to_ns) {
        uint64_t length_ns = min_u64(to_ns - from_ns, step_ns - from_ns % step_ns);
        merge_point(&plot->points[from_ns / step_ns],
                    (struct point){(double)length_ns, value * (double)length_ns, value, value});
        from_ns += length_ns;
    }
}
