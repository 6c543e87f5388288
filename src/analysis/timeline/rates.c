/* A sampler's readings as values over time: a counter's rate, or a level as it is. */

#include "analysis/energy/channel.h"
#include "analysis/timeline/state.h"

static char *title_of(const struct meta_channel *channel)
{
    bool is_power = channel->quantity == QUANTITY_ENERGY && strcmp(channel->name, "energy") == 0;
    return heap_format("%s %s (%s, %s)", channel->uuid[0] ? channel->uuid : channel->part,
                       is_power ? "power" : channel->name, quantity_units[channel->quantity].of_mean,
                       channel->sensor);
}

/* A sampler that replaces another goes on with its tracks. */
static void write_value(struct timeline *timeline, struct rate *rate, uint64_t time_ns)
{
    if (!rate->track) {
        AUTO_FREE char *title = title_of(rate->meter.channel);
        uint32_t index = string_set_add(&timeline->rate_names, title);
        if (index == timeline->rate_tracks.count)
            *VECTOR_PUSH(&timeline->rate_tracks) =
                tracks_add(timeline, timeline_node(timeline), TRACK_COUNTER, title);
        rate->track = timeline->rate_tracks.items[index];
    }
    timeline->sink->value(timeline->sink->context, timeline_track(timeline, rate->track), time_ns,
                          rate->value);
}

/* A viewer holds a value until the next, so a rate stands at the start of its interval. */
static void close_interval(struct timeline *timeline, struct rate *rate)
{
    uint64_t start_ns = rate->meter.start_ns;
    if (rate->meter.last_ns == start_ns)
        return;
    rate->value = channel_intervals_close(&rate->meter);
    rate->has_value = timeline_overlaps(timeline, start_ns, rate->meter.last_ns);
    if (rate->has_value)
        write_value(timeline, rate, start_ns);
}

/* The last rate comes again at its interval's end, to say how long it held. */
static void stop(struct timeline *timeline, struct rate *rate)
{
    if (!rate->meter.has_reading || !quantity_is_counter(rate->meter.channel->quantity))
        return;
    close_interval(timeline, rate);
    if (rate->has_value)
        write_value(timeline, rate, rate->meter.last_ns);
    rate->has_value = false;
}

static void add_reading(struct timeline *timeline, struct rate *rate, const struct reading *reading,
                        uint64_t time_ns)
{
    time_ns = max_u64(time_ns, rate->meter.last_ns);
    if (channel_intervals_breaks(&rate->meter, reading)) {
        stop(timeline, rate);
        AUTO_FREE char *title = title_of(rate->meter.channel);
        detached_slices_add_gap(timeline, tracks_name(timeline, NAME_OF_SLICE, title), rate->meter.last_ns,
                                time_ns);
    }
    if (!channel_intervals_add(&rate->meter, reading, time_ns))
        return;
    if (quantity_is_counter(rate->meter.channel->quantity)) {
        close_interval(timeline, rate);
    } else if (timeline_overlaps(timeline, time_ns, time_ns)) {
        rate->value = channel_intervals_close(&rate->meter);
        write_value(timeline, rate, time_ns);
    }
}

enum verdict rates_add_block(struct timeline *timeline, struct owner *sampler, struct sampler_block *block)
{
    if (!sampler->rates.count)
        VECTOR_EACH(channel, &sampler->process->channels)
            if (channel->id < TELEMETRY_CHANNELS_MAX)
                VECTOR_AT(&sampler->rates, channel->id)->meter.channel = channel;
    uint64_t time_ns = timeline_time(timeline, block->monotonic_ns);
    for (struct reading reading; telemetry_next(block, &reading);)
        if (reading.channel < sampler->rates.count && sampler->rates.items[reading.channel].meter.channel)
            add_reading(timeline, &sampler->rates.items[reading.channel], &reading, time_ns);
    return block->contents.failed ? VERDICT_MALFORMED : VERDICT_TAKEN;
}

void rates_finish(struct timeline *timeline, struct owner *sampler)
{
    VECTOR_EACH(rate, &sampler->rates)
        stop(timeline, rate);
}
