/* The SDK's functions, errors and clock. */
#include <dlfcn.h>

#include "base/clock.h"
#include "base/dynamic_library.h"
#include "base/warnings/codes.h"
#include "devices/rocm/rocm.h"

#define FIRST_READINGS 8

struct rocp_functions rocp;

static _Atomic int64_t lead_ns; /* of the SDK's clock over ours */
static _Atomic bool has_lead;

/* The SDK's clock also runs while the machine sleeps. The lead moves only as far as a reading proves it
 * wrong, since jitter would make successive kernels overlap. */
static void compare_clocks(void)
{
    uint64_t theirs_ns;
    uint64_t before_ns = clock_monotonic_ns();
    if (rocp.get_timestamp(&theirs_ns) != ROCP_SUCCESS)
        return;
    int64_t least_ns = (int64_t)(theirs_ns - clock_monotonic_ns());
    int64_t most_ns = (int64_t)(theirs_ns - before_ns);
    if (lead_ns < least_ns)
        lead_ns = least_ns;
    else if (lead_ns > most_ns)
        lead_ns = most_ns;
    has_lead = true;
}

bool rocm_to_monotonic(uint64_t *time_ns)
{
    for (int i = has_lead ? 1 : FIRST_READINGS; i > 0; i--)
        compare_clocks();
    *time_ns -= (uint64_t)lead_ns;
    return has_lead;
}

bool rocm_bind(char cause[ROCM_CAUSE_SIZE])
{
#define FUNCTION(result, name, ...) {"rocprofiler_" #name, &rocp.name, false},
    static const struct library_function functions[] = {ROCP_FUNCTIONS(FUNCTION){0}};
    /* It has called us, so it is loaded, though perhaps locally or under another name. */
    void *library = dlopen(ROCP_SONAME, RTLD_LAZY | RTLD_NOLOAD);
    const char *missing = library_bind(library ? library : RTLD_DEFAULT, functions);
    if (missing)
        warning_format(cause, ROCM_CAUSE_SIZE, WARN_ROCM_SDK_LACKS, missing);
    return !missing;
}

bool rocm_check(int status, const char *function, char cause[ROCM_CAUSE_SIZE])
{
    if (status == ROCP_SUCCESS)
        return true;
    const char *text = rocp.get_status_string(status);
    if (status == ROCP_PERMISSION_DENIED)
        warning_format(cause, ROCM_CAUSE_SIZE, WARN_ROCM_NOT_PERMITTED);
    else if (status == ROCP_CONTEXT_CONFLICT)
        warning_format(cause, ROCM_CAUSE_SIZE, WARN_ROCM_COUNTERS_IN_USE);
    else
        warning_format(cause, ROCM_CAUSE_SIZE, WARN_ROCM_CALL_FAILED, function, status,
                       text ? text : "unknown");
    return false;
}
