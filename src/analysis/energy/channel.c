#include "analysis/energy/channel.h"

#include <math.h>

/* Power that varies by less than this share of its mean leaves a fit nothing to explain. */
#define LEAST_VARIATION 1e-4

const struct quantity_unit quantity_units[QUANTITY_COUNT] = {
    [QUANTITY_ENERGY] = {"J", "W", 1e-6},     [QUANTITY_TRAFFIC] = {"B", "B/s", 1},
    [QUANTITY_FREQUENCY] = {"Hz", "Hz", 1e3}, [QUANTITY_UTILISATION] = {"%", "%", 1e-4},
    [QUANTITY_MEMORY] = {"B", "B", 1},
};

struct fit_figures fit_figures(const struct telemetry *channel)
{
    const struct fit_quality *fit = &channel->fit;
    bool varies = fit->variation > pow(LEAST_VARIATION * channel->mean, 2) * channel->seconds;
    return (struct fit_figures){
        .r_squared = varies ? fmax(0, 1 - fit->residual / fit->variation) : NAN,
        .error = channel->total > 0 ? sqrt(fit->residual / channel->seconds) / channel->mean : NAN,
        .idle_w = fit->idle_s > 0 ? fit->idle_j / fit->idle_s : NAN,
        .by_time = fit->shared_j > 0 ? fit->by_time_j / fit->shared_j : NAN,
    };
}

void telemetry_merge(struct telemetry *into, const struct telemetry *from)
{
    double seconds = into->seconds + from->seconds;
    into->mean =
        seconds > 0 ? (into->mean * into->seconds + from->mean * from->seconds) / seconds : into->mean;
    into->seconds = seconds;
    into->total += from->total;
    into->min = fmin(into->min, from->min);
    into->max = fmax(into->max, from->max);
    into->fit.intervals += from->fit.intervals;
    into->fit.variation += from->fit.variation;
    into->fit.residual += from->fit.residual;
    into->fit.idle_j += from->fit.idle_j;
    into->fit.idle_s += from->fit.idle_s;
    into->fit.shared_j += from->fit.shared_j;
    into->fit.by_time_j += from->fit.by_time_j;
}
