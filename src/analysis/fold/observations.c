#include "analysis/fold/observations.h"

#include <math.h>

#define LEAST_CLUSTERS 8
#define LEAST_EFFECTIVE_CLUSTERS 5.0

/* The skewness of the mean, and the margin as a share of it, above which both are beyond a normal theory. */
#define HEAVY_SKEW 0.4
#define HEAVY_MARGIN 0.2

/* An outlier is this many times longer than any other, and at least this share of all the time. */
#define OUTLIER_FACTOR 10
#define OUTLIER_SHARE 0.1

void observations_finish(struct observations *seen)
{
    if (!seen->open_measured)
        return;
    double y = (double)seen->open_sum;
    double m = (double)seen->open_measured;
    seen->clusters++;
    seen->yy += y * y;
    seen->ym += y * m;
    seen->mm += m * m;
    seen->yyy += y * y * y;
    seen->yym += y * y * m;
    seen->ymm += y * m * m;
    seen->mmm += m * m * m;
    seen->open_measured = seen->open_sum = 0;
}

void observations_add_measured(struct observations *seen, uint64_t stretches, uint64_t count,
                               uint64_t time_ns, uint64_t draw, uint32_t interval)
{
    if (draw != seen->open_draw && seen->open_measured >= interval)
        observations_finish(seen);
    seen->open_draw = draw;
    seen->open_measured += stretches;
    seen->open_sum += count;
    seen->stretches += stretches;
    seen->measured += stretches;
    seen->sum += count;
    seen->time_ns += time_ns;
    seen->measured_time_ns += time_ns;
}

void observations_add_unmeasured(struct observations *seen, uint64_t stretches, uint64_t time_ns)
{
    observations_finish(seen);
    seen->stretches += stretches;
    seen->time_ns += time_ns;
}

void observations_merge(struct observations *into, const struct observations *from)
{
    into->stretches += from->stretches;
    into->time_ns += from->time_ns;
    into->measured += from->measured;
    into->enabled_ns += from->enabled_ns;
    into->missed_ns += from->missed_ns;
    into->measured_time_ns += from->measured_time_ns;
    into->sum += from->sum;
    into->longest_measured_ns = max_u64(into->longest_measured_ns, from->longest_measured_ns);
    into->longest_unmeasured_ns = max_u64(into->longest_unmeasured_ns, from->longest_unmeasured_ns);
    into->clusters += from->clusters;
    into->yy += from->yy;
    into->ym += from->ym;
    into->mm += from->mm;
    into->yyy += from->yyy;
    into->yym += from->yym;
    into->ymm += from->ymm;
    into->mmm += from->mmm;
}

/* The 97.5% point of Student's t, by its expansion in 1/freedom. It is within 0.2% from 4 degrees on. */
static double student_t(double freedom)
{
    return 1.959964 + (2.372272 + (2.822499 + (2.555850 + 1.589534 / freedom) / freedom) / freedom) / freedom;
}

bool observations_margin(const struct observations *seen, struct margin *margin)
{
    double measured = (double)seen->measured;
    /* Clusters of unequal sizes are worth this many equal ones. */
    double effective = seen->clusters ? measured * measured / seen->mm : 0;
    if (seen->clusters < LEAST_CLUSTERS || effective < LEAST_EFFECTIVE_CLUSTERS)
        return false;

    /* The second and third moments of each cluster's residual, y - mean * m. */
    double mean = (double)seen->sum / measured;
    double squares = seen->yy - mean * (2 * seen->ym - mean * seen->mm);
    double cubes = seen->yyy - mean * (3 * seen->yym - mean * (3 * seen->ymm - mean * seen->mmm));
    *margin = (struct margin){0};
    if (squares <= seen->yy * 1e-12)
        return true;

    /* There is no finite-population correction. A round counts one call of each few, and where costs
     * alternate, that has the full variance of sampling with replacement. */
    double error = sqrt(squares * effective / (effective - 1)) / measured;
    double t = student_t(effective - 1);
    /* Skew shifts the interval (Johnson, 1978). Only the side that it lengthens is moved. */
    double skew = fmax(-1, fmin(1, cubes / (squares * sqrt(squares))));
    double shift = skew * (2 * t * t + 1) / 6;
    margin->below = error * (t + fmax(0, -shift));
    margin->above = error * (t + fmax(0, shift));
    margin->heavy_tail = skew > HEAVY_SKEW && error * t > HEAVY_MARGIN * mean;
    return true;
}

bool observations_missed_outlier(const struct observations *seen)
{
    return seen->longest_unmeasured_ns > OUTLIER_FACTOR * seen->longest_measured_ns &&
           (double)seen->longest_unmeasured_ns > OUTLIER_SHARE * (double)seen->time_ns;
}

bool observations_is_unrepresentative(const struct observations *seen)
{
    if (!seen->measured)
        return false;
    double actual_ns = (double)seen->time_ns;
    double implied_ns = (double)seen->measured_time_ns * (double)seen->stretches / (double)seen->measured;
    return fabs(actual_ns - implied_ns) > fmax(PREEMPTION_NS, actual_ns / 3);
}
