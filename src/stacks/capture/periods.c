#include "stacks/capture/periods.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"

#define FIRST_HERTZ 400.0
#define LATER_HERTZ 100.0
/* One thread takes the samples of all CPUs. */
#define LATER_NODE_HERTZ 4000.0
#define DRAWS 24
#define TICKS_TRIED 64

/* Near 0 if some few ticks of `period` take a whole number of `cycle`s, and so meet a periodic program at
 * the same few points for long. */
static double distance_from_resonance(double period, double cycle)
{
    double distance = 1;
    for (int ticks = 1; ticks <= TICKS_TRIED; ticks++) {
        double cycles = ticks * period / cycle;
        distance = fmin(distance, ticks * fabs(cycles - (double)(uint64_t)(cycles + 0.5)));
    }
    return distance;
}

struct periods periods_choose(uint32_t hertz, size_t cpu_count, unsigned short seed[3])
{
    double mean = NS_PER_S / (hertz ? hertz : FIRST_HERTZ);
    double slow_share = hertz ? 0.4 : fmin(LATER_HERTZ, LATER_NODE_HERTZ / (double)cpu_count) / FIRST_HERTZ;
    struct periods best = {.mean_ns = (uint64_t)mean};
    double best_distance = -1;
    for (int i = 0; i < DRAWS; i++) {
        double share = slow_share * (0.9 + 0.2 * erand48(seed));
        double periods[TIMER_COUNT] = {mean / share, mean / (1 - share)};
        double distance = 1;
        for (int timer = 0; timer < TIMER_COUNT; timer++)
            distance = fmin(distance, fmin(distance_from_resonance(periods[timer], mean),
                                           distance_from_resonance(periods[timer], NS_PER_MS)));
        if (distance > best_distance) {
            best_distance = distance;
            best.ns[TIMER_SLOW] = (uint64_t)periods[TIMER_SLOW];
            best.ns[TIMER_FAST] = (uint64_t)periods[TIMER_FAST];
        }
    }
    return best;
}
