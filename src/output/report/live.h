/* One frame of `ergon top`. */
#ifndef ERGON_OUTPUT_REPORT_LIVE_H
#define ERGON_OUTPUT_REPORT_LIVE_H

#include "analysis/query/activity.h"
#include "base/text/filter.h"
#include "output/terminal.h"

struct live_options {
    const char *sort; /* "calls", or a metric; NULL or one that the run lacks is time */
    const struct filter *include;
    size_t most_units;
};

/* The rates are since `before`; or if that is empty, since the run's start. */
void live_write(const struct terminal *terminal, const struct activity *now, const struct activity *before,
                const struct live_options *options);

#endif
