/* One frame of `ergon top`. */
#ifndef ERGON_OUTPUT_REPORT_LIVE_H
#define ERGON_OUTPUT_REPORT_LIVE_H

#include "analysis/query/activity.h"
#include "output/terminal.h"

/* Its table must be arranged. */
void live_write(const struct terminal *terminal, const struct activity *activity);

#endif
