#include "analysis/energy/channel_intervals.h"

#include "analysis/energy/channel.h"
#include "base/clock.h"

bool channel_intervals_breaks(const struct channel_intervals *meter, const struct reading *reading)
{
    bool fell = quantity_is_counter(meter->channel->quantity) && reading->value < meter->last_value;
    return meter->has_reading && (reading->follows_gap || fell);
}

bool channel_intervals_add(struct channel_intervals *meter, const struct reading *reading, uint64_t time_ns)
{
    time_ns = max_u64(time_ns, meter->last_ns);
    if (!meter->has_reading || channel_intervals_breaks(meter, reading)) {
        meter->start_ns = time_ns;
        meter->start_value = reading->value;
    }
    meter->has_reading = true;
    meter->last_ns = time_ns;
    meter->last_value = reading->value;
    return !quantity_is_counter(meter->channel->quantity) ||
           (time_ns - meter->start_ns) / REFRESHES_PER_INTERVAL >= meter->channel->refresh_ns;
}

/* Over a stub, such as a sampler's last interval, a rate would be mostly rounding. The interval before is
 * then taken with it. */
static double take_rate(struct channel_intervals *meter, uint64_t gain, uint64_t length_ns)
{
    bool is_stub = length_ns < meter->length_before_ns / 3;
    double rate = (double)(gain + (is_stub ? meter->gain_before : 0)) * NS_PER_S /
                  (double)(length_ns + (is_stub ? meter->length_before_ns : 0));
    meter->gain_before = gain;
    meter->length_before_ns = length_ns;
    return rate;
}

double channel_intervals_close(struct channel_intervals *meter)
{
    enum quantity quantity = meter->channel->quantity;
    uint64_t length_ns = meter->last_ns - meter->start_ns;
    double stored = quantity_is_counter(quantity) && length_ns
                        ? take_rate(meter, meter->last_value - meter->start_value, length_ns)
                        : (double)meter->last_value;
    meter->start_ns = meter->last_ns;
    meter->start_value = meter->last_value;
    return stored * quantity_units[quantity].per_stored;
}
