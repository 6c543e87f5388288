/* One LTTng-UST event at each boundary. The driver sets up the tracing and the contexts. */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_events.h"

#define BEGIN(unit) lttng_ust_tracepoint(bench, begin, unit)
#define END(unit) lttng_ust_tracepoint(bench, end, unit)
#include "harness.h"

int main(void)
{
    if (lttng_ust_tracepoint_enabled(bench, begin))
        return serve();
    fputs("LTTng is not tracing this program\n", stderr);
    return 1;
}
