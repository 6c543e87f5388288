/* Counters and their configs. A pass takes two of the SQ block's. */
#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "base/util.h"
#include "stand_in.h"

#define SQ_REGISTERS 2
#define CONFIGS_MAX 1024
#define FIRST_COUNTER 300

static const struct {
    const char *name;
    const char *expression;
    unsigned sq_registers; /* a bit for each that it needs */
    unsigned instances;
    double each;     /* instance's value */
    double per_item; /* is added to that */
    bool is_on_first_gpu_only;
} counters[] = {
    {"SQ_WAVES", "", 1, 4, 0, 1.0 / 256, false},
    {"SQ_INSTS_VALU", "", 2, 4, 0, 5, false},
    {"SQ_INSTS_SALU", "", 4, 4, 3, 0, false},
    {"GRBM_COUNT", "", 0, 1, 1000, 0, false},
    {"TCC_HIT", "", 0, 16, 2, 0, true},
    {"VALUBusy", "100*reduce(SQ_INSTS_VALU,sum)/reduce(GRBM_COUNT,max)", 2, 1, 33.33333, 0, false},
    {"VALUIdle", "100-VALUBusy", 2, 1, 66.66667, 0, false},
    {"SQ_TOTAL_OPS", "64*reduce(SQ_INSTS_VALU,sum)", 2, 1, 4e15, 0, false},
    {"SQ_ALL", "SQ_WAVES+SQ_INSTS_VALU+SQ_INSTS_SALU", 7, 1, 1, 0, false},
    {"SQ_DIFFERENCE", "SQ_WAVES-SQ_INSTS_SALU", 5, 1, -8, 0, false},
    {"SQ_BROKEN", "SQ_WAVES/SQ_WAVES", 1, 1, NAN, 0, false},
    {"FETCH_SIZE", "(GRBM_COUNT*64)/1024", 0, 1, 62.5, 0, false},
    {"TA_BUSY_avr", "reduce(GRBM_COUNT,avr)", 0, 1, 1.25, 0, false},
    {"CU_NUM", "simd_count/4", 0, 1, 304, 0, false},
    {"SIMD_NUM", "simd_count", 0, 1, 1216, 0, false},
    {"simd_count", "", 0, 1, 1216, 0, false},
};

static struct {
    uint64_t agent; /* 0 once destroyed */
    unsigned members;
} configs[CONFIGS_MAX];
static _Atomic uint64_t last_config;

static bool has(uint64_t agent, uint64_t index)
{
    return agent == FIRST_AGENT + 1 || (agent == FIRST_AGENT + 2 && !counters[index].is_on_first_gpu_only);
}

int rocprofiler_iterate_agent_supported_counters(uint64_t agent, rocp_on_counters *callback, void *data)
{
    BEGIN_CALL();
    if (agent - FIRST_AGENT > 2)
        return STATUS_AGENT_NOT_FOUND;
    uint64_t ids[ARRAY_SIZE(counters)];
    size_t count = 0;
    for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
        if (has(agent, i))
            ids[count++] = FIRST_COUNTER + i;
    return count ? callback(agent, ids, count, data) : STATUS_AGENT_ARCH_NOT_SUPPORTED;
}

int rocprofiler_query_counter_info(uint64_t counter, uint32_t version, void *info)
{
    BEGIN_CALL();
    uint64_t index = counter - FIRST_COUNTER;
    if (version != ROCP_COUNTER_VERSION)
        return STATUS_INCOMPATIBLE_ABI;
    if (index >= ARRAY_SIZE(counters))
        return STATUS_COUNTER_NOT_FOUND;
    *(struct rocp_counter *)info = (struct rocp_counter){
        .id = counter,
        .name = counters[index].name,
        .expression = counters[index].expression,
        .flags = strcmp(counters[index].name, "simd_count") == 0 ? ROCP_COUNTER_IS_CONSTANT : 0};
    return ROCP_SUCCESS;
}

int rocprofiler_query_record_counter_id(uint64_t instance, uint64_t *counter)
{
    BEGIN_CALL();
    *counter = instance >> 48;
    return ROCP_SUCCESS;
}

int rocprofiler_create_counter_config(uint64_t agent, uint64_t *ids, size_t count, uint64_t *config)
{
    BEGIN_CALL();
    require(runtime_is_up, "a config needs the runtime");
    require(!*config, "a config given on entry would be merged into the new one");
    unsigned members = 0;
    unsigned registers = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t index = ids[i] - FIRST_COUNTER;
        if (index >= ARRAY_SIZE(counters))
            return STATUS_COUNTER_NOT_FOUND;
        if (!has(agent, index))
            return STATUS_METRIC_NOT_VALID_FOR_AGENT;
        members |= 1U << index;
        registers |= counters[index].sq_registers;
    }
    if (__builtin_popcount(registers) > SQ_REGISTERS)
        return ROCP_EXCEEDS_HARDWARE;
    *config = ++last_config;
    require(*config < CONFIGS_MAX, "configs are reused");
    configs[*config].agent = agent;
    configs[*config].members = members;
    return ROCP_SUCCESS;
}

int rocprofiler_destroy_counter_config(uint64_t config)
{
    BEGIN_CALL();
    require(config < CONFIGS_MAX && configs[config].agent, "a config is destroyed once");
    configs[config].agent = 0;
    return ROCP_SUCCESS;
}

size_t evaluate(uint64_t config, const struct rocp_dispatch *dispatch, struct rocp_value values[VALUES_MAX])
{
    require(config < CONFIGS_MAX && configs[config].agent == dispatch->agent, "a config is its agent's");
    size_t count = 0;
    for (uint64_t i = 0; i < ARRAY_SIZE(counters); i++)
        for (unsigned j = 0; configs[config].members >> i & 1 && j < counters[i].instances; j++)
            values[count++] = (struct rocp_value){
                .instance = (FIRST_COUNTER + i) << 48 | j,
                .value = counters[i].each + counters[i].per_item * dispatch->grid[0],
            };
    return count;
}
