/* The SDK's ROCTx library or, with STAND_IN_ROCTRACER, the older one that tells the SDK nothing. */
#include "stand_in.h"

#ifdef STAND_IN_ROCTRACER
void roctxRegisterTracerCallback(void);

void roctxRegisterTracerCallback(void)
{
}

static uint64_t report(uint32_t kind, int32_t operation, const char *message, uint64_t range)
{
    static _Atomic uint64_t last_range;
    (void)kind, (void)message, (void)range;
    return operation == ROCP_RANGE_START ? ++last_range : 0;
}
#else
#define report runtime_mark
#endif

static _Thread_local int level;

void roctxMarkA(const char *message)
{
    report(ROCP_TRACE_MARKERS, 0, message, 0);
}

int roctxRangePushA(const char *message)
{
    report(ROCP_TRACE_MARKERS, ROCP_RANGE_PUSH, message, 0);
    return level++;
}

int roctxRangePop(void)
{
    report(ROCP_TRACE_MARKERS, ROCP_RANGE_POP, NULL, 0);
    return level ? --level : -1;
}

uint64_t roctxRangeStartA(const char *message)
{
    return report(ROCP_TRACE_MARKERS, ROCP_RANGE_START, message, 0);
}

void roctxRangeStop(uint64_t range)
{
    report(ROCP_TRACE_MARKERS, ROCP_RANGE_STOP, NULL, range);
}

#ifndef STAND_IN_ROCTRACER
int roctxProfilerPause(uint64_t thread)
{
    return (int)report(ROCP_TRACE_CONTROL, ROCP_PAUSE, NULL, thread);
}

int roctxProfilerResume(uint64_t thread)
{
    return (int)report(ROCP_TRACE_CONTROL, ROCP_RESUME, NULL, thread);
}
#endif
