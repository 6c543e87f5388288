/* An energy counter that is too costly to read often, interpolated from a power reading that is cheap. The
 * power is integrated, and the sum is corrected gradually whenever the counter has been read. */
#ifndef ERGON_NODE_SENSORS_STEERED_COUNTER_H
#define ERGON_NODE_SENSORS_STEERED_COUNTER_H

#include <stdbool.h>
#include <stdint.h>

/* The energy is in the power's unit times seconds. Zero it to start, and settle it first. */
struct steered_counter {
    double energy;
    double debt; /* by how much it is behind the counter */
    uint64_t counted;
    uint64_t last_ns;
    double last_power;
    bool is_ahead;
};

void steered_advance(struct steered_counter *counter, uint64_t time_ns, double power);

/* Takes a reading of the counter, and catches up over the next ones. If the counter has fallen, so does this.
 */
void steered_correct(struct steered_counter *counter, uint64_t counted);

/* Catches up at once, but never goes back. */
void steered_settle(struct steered_counter *counter, uint64_t counted);

#endif
