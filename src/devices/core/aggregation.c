/* Tells counts, which add up over calls, from shares, rates and constants, which do not. */
#include "devices/core/aggregation.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/text.h"
#include "base/util.h"

/* clang-format off */
static const char *const ratio_names[] = {
    /* AMD's counters that divide by another. The capitals of the hardware's own, such as TA_BUSY, do not match. */
    "*Busy", "*Util", "*Utilization", "*_UTIL", "*_UTILIZATION", "*Percent", "*Rate", "*Ratio", "*Hit",
    "*Latency", "*Stalled*", "*BankConflict", "*Insts", "Mean*", "Avg*", "Wave*Wait", "WaveExec",
    "WaveDuration", "*Occupancy", "CU_OCCUPANCY", "WAVE_*_WAIT", "*_PER_SIMDCYCLE", "BANDWIDTH_*",
    /* AMD's constants. */
    "CU_NUM", "SE_NUM", "SIMD_NUM", "MAX_WAVE_SIZE",
    /* Ascend's. */
    "*_ratio", "*_ratio_*", "*_rate", "*_utilization", "*(%)", "*/s)",
    /* NVIDIA's. */
    "*.pct*", "*.ratio", "*.max_rate", "*.per_*", "*.peak_sustained",
};
/* clang-format on */

bool name_is_of_ratio(const char *name)
{
    /* Without a qualifier, as in GPUBusy:device=1. */
    char bare[256];
    text_copy(bare, min_u64(sizeof bare, strcspn(name, ":") + 1), name);
    for (size_t i = 0; i < ARRAY_SIZE(ratio_names); i++)
        if (fnmatch(ratio_names[i], bare, 0) == 0)
            return true;
    return false;
}

/* Whether the operand at `text`, which may be in brackets, has a name in it. The e of 1e6 is none. */
static bool operand_has_name(const char *text)
{
    text += strspn(text, " ");
    for (int depth = 0; *text; text++) {
        if (isalpha((unsigned char)*text) && !isalnum((unsigned char)text[-1]))
            return true;
        depth += (*text == '(') - (*text == ')');
        if (depth <= 0)
            break;
    }
    return false;
}

/* It divides by a counter, and not only by a number, as FETCH_SIZE does by 1024. */
bool formula_is_of_ratio(const char *formula)
{
    for (; (formula = strchr(formula, '/')); formula++)
        if (operand_has_name(formula + 1))
            return true;
    return false;
}
