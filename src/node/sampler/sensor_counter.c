#include "node/sampler/sensor_counter.h"

#include "base/clock.h"

/* In a quantity's unit a second. */
static const struct {
    double high;   /* about the most that a part with a wrapping counter does */
    double absurd; /* far more than any node does */
} rates[] = {
    [QUANTITY_ENERGY] = {2e9, 1e12},
    [QUANTITY_TRAFFIC] = {2e11, 1e15},
};

/* How far above its mean rate a counter may run and still be believed to have wrapped. */
#define BURST_FACTOR 4

uint64_t sensor_scaled(const struct sensor_channel *channel, uint64_t raw)
{
    if (channel->scale <= 0)
        return raw;
    double value = (double)raw * channel->scale + 0.5;
    return value < 0x1p64 ? (uint64_t)value : UINT64_MAX;
}

/* A short time counts as a second, since hardware may update its counter in steps. */
static bool is_within(const struct sensor_channel *channel, uint64_t gain, double rate, uint64_t elapsed_ns)
{
    return (double)sensor_scaled(channel, gain) <= rate * (double)max_u64(elapsed_ns, NS_PER_S) / NS_PER_S;
}

static bool find_gain(const struct sensor_counter *counter, const struct sensor_channel *channel,
                      uint64_t raw, uint64_t elapsed_ns, uint64_t *gain)
{
    double usual = (double)counter->gained * (double)elapsed_ns / (double)max_u64(counter->measured_ns, 1);
    bool may_have_lapped = channel->wrap && elapsed_ns > NS_PER_S && usual >= (double)channel->wrap;
    if (may_have_lapped)
        return false;
    if (raw >= counter->raw) {
        *gain = raw - counter->raw;
        return is_within(channel, *gain, rates[channel->about.quantity].absurd, elapsed_ns);
    }
    if (!channel->wrap || counter->raw > channel->wrap)
        return false;
    *gain = channel->wrap - counter->raw + raw;
    return is_within(channel, *gain, rates[channel->about.quantity].high, elapsed_ns) &&
           (*gain <= channel->wrap / 2 || (double)*gain <= BURST_FACTOR * usual);
}

bool sensor_counter_advance(struct sensor_counter *counter, const struct sensor_channel *channel,
                            uint64_t raw, uint64_t now_ns)
{
    uint64_t gain = 0;
    uint64_t elapsed_ns = counter->has_started ? excess(now_ns, counter->read_ns) : 0;
    bool is_known = !counter->has_started || find_gain(counter, channel, raw, elapsed_ns, &gain);
    if (is_known) {
        counter->gained += gain;
        counter->measured_ns += elapsed_ns;
    }
    counter->has_started = true;
    counter->raw = raw;
    counter->read_ns = now_ns;
    return is_known;
}
