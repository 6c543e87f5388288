/* Cuts one channel's readings into intervals, to be drawn over time. */
#ifndef ERGON_ANALYSIS_METER_H
#define ERGON_ANALYSIS_METER_H

#include "format/meta.h"
#include "format/telemetry.h"

/* A counter that steps only now and then says little of a time that holds few steps. */
#define REFRESHES_PER_INTERVAL 5

/* Zero it to start, but for its channel. */
struct meter {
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
bool meter_breaks(const struct meter *meter, const struct reading *reading);

/* Returns whether the interval is long enough to close. That of a level always is. */
bool meter_add(struct meter *meter, const struct reading *reading, uint64_t time_ns);

/* Starts the next interval. Returns a counter's rate a second, or a level, in the unit of a report. */
double meter_close(struct meter *meter);

#endif
