/* ROCTx's ranges and pauses, as the SDK reports them on the calling thread. */
#include "devices/rocm/rocm.h"
#include "hooks/roctx/roctx.h"

static void on_range(struct rocp_record record, uint64_t *kept, void *unused)
{
    (void)kept, (void)unused;
    const struct rocp_marker *marker = record.payload;
    if (record.operation == ROCP_RANGE_PUSH && record.phase == ROCP_EXIT)
        roctx_push(marker->message);
    else if (record.operation == ROCP_RANGE_POP && record.phase == ROCP_ENTER)
        roctx_pop();
    else if (record.operation == ROCP_RANGE_START && record.phase == ROCP_EXIT)
        roctx_start(marker->result, marker->message);
    else if (record.operation == ROCP_RANGE_STOP && record.phase == ROCP_ENTER)
        roctx_stop(marker->range);
}

/* As in rocprofv3, a pause is for the whole process, whichever thread it names. */
static void on_control(struct rocp_record record, uint64_t *kept, void *unused)
{
    (void)kept, (void)unused;
    if (record.operation == ROCP_PAUSE && record.phase == ROCP_ENTER)
        ergon_pause();
    else if (record.operation == ROCP_RESUME && record.phase == ROCP_EXIT)
        ergon_resume();
}

void rocm_trace_markers(uint64_t context)
{
    static const int32_t ranges[] = {ROCP_RANGE_PUSH, ROCP_RANGE_POP, ROCP_RANGE_START, ROCP_RANGE_STOP};
    char cause[ROCM_CAUSE_SIZE];
    if (ranges_prepare() && !ROCM_CALL(cause, configure_callback_tracing_service, context, ROCP_TRACE_MARKERS,
                                       ranges, ARRAY_SIZE(ranges), on_range, NULL))
        hook_warn(WARN_ROCTX_NOT_RECORDED, cause);
    if (!ROCM_CALL(cause, configure_callback_tracing_service, context, ROCP_TRACE_CONTROL, NULL, 0,
                   on_control, NULL))
        hook_warn(WARN_ROCTX_PAUSES_IGNORED, cause);
}
