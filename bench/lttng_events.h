/* LTTng-UST reads this file several times, so it has no ordinary guard. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "lttng_events.h"

#if !defined(ERGON_BENCH_LTTNG_EVENTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define ERGON_BENCH_LTTNG_EVENTS_H

#include <lttng/tracepoint.h>

/* NOLINTBEGIN: the findings are in LTTng's macros */
LTTNG_UST_TRACEPOINT_EVENT(bench, begin, LTTNG_UST_TP_ARGS(int, unit),
                           LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(int, unit, unit)))
LTTNG_UST_TRACEPOINT_EVENT(bench, end, LTTNG_UST_TP_ARGS(int, unit),
                           LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(int, unit, unit)))
/* NOLINTEND */

#endif

#include <lttng/tracepoint-event.h>
