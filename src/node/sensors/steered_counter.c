#include "node/sensors/steered_counter.h"

#include <math.h>

#include "base/clock.h"

/* The most by which a step is bent. The counter itself moves in jumps, and following those would be noise. */
#define STEER_SHARE 0.1

/* A power reading that has missed this much of what was counted is not to be waited for. */
#define LOST_SHARE 0.5

void steered_advance(struct steered_counter *counter, uint64_t time_ns, double power)
{
    double seconds = counter->last_ns ? (double)excess(time_ns, counter->last_ns) / NS_PER_S : 0;
    double gain = (counter->last_power + power) / 2 * seconds;
    double bend =
        fmax(counter->is_ahead ? -gain : -STEER_SHARE * gain, fmin(STEER_SHARE * gain, counter->debt));
    counter->energy += gain + bend;
    counter->debt -= bend;
    counter->last_ns = time_ns;
    counter->last_power = power;
}

void steered_correct(struct steered_counter *counter, uint64_t counted)
{
    double gained = (double)counted - (double)counter->counted;
    if (gained < 0 || (double)counted - counter->energy > LOST_SHARE * gained)
        counter->energy = (double)counted;
    /* Nor is one that is far too high: the energy then stands until the counter has caught up. */
    counter->debt = (double)counted - counter->energy;
    counter->counted = counted;
    counter->is_ahead = -counter->debt > LOST_SHARE * gained && gained >= 0;
}

void steered_settle(struct steered_counter *counter, uint64_t counted)
{
    steered_correct(counter, counted);
    counter->energy += fmax(counter->debt, 0);
    counter->debt = fmin(counter->debt, 0);
}
