/* Cuts one channel's readings into intervals, to be drawn over time. */
#ifndef ERGON_ANALYSIS_ENERGY_CHANNEL_INTERVALS_H
#define ERGON_ANALYSIS_ENERGY_CHANNEL_INTERVALS_H

#include "format/record/meta.h"
#include "format/record/telemetry.h"

/* A counter that steps only now and then says little of a time that holds few steps. */
#define REFRESHES_PER_INTERVAL 5

/* Zero it to start, but for its channel. */
struct channel_intervals {
    const struct meta_channel *channel;
    bool has_reading;
    uint64_t start_ns; /* of the interval that is being gathered */
    uint64_t start_value;
    uint64_t last_ns;
    uint64_t last_value;
    uint64_t gain_before; /* of the interval before */
    uint64_t length_before_ns;
};

/* Whether a gap or a reset lies before this reading. The interval must then be closed first. */
bool channel_intervals_breaks(const struct channel_intervals *meter, const struct reading *reading);

/* Returns whether the interval is long enough to close. That of a level always is. */
bool channel_intervals_add(struct channel_intervals *meter, const struct reading *reading, uint64_t time_ns);

/* Starts the next interval. Returns a counter's rate a second, or a level, in the unit of a report. */
double channel_intervals_close(struct channel_intervals *meter);

#endif
