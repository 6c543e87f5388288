/* The dispatch counting service, and a config for each of a GPU's groups. */
#include <pthread.h>
#include <stdlib.h>

#include "base/text.h"
#include "devices/rocm/rocm.h"

#define FRACTION_DECIMALS 4
#define FRACTION_SCALE 1e4

static const struct event_list *events;
static event_set fractions; /* on any GPU, since an event has one scale */

/* A context of its own, so that kernels are still timed when it is refused or stopped. */
static uint64_t context;
static char refusal[ROCM_CAUSE_SIZE];
static _Atomic bool is_counting;

void rocm_start_counting(const struct plan *plan)
{
    events = &plan->events;
    bool knows_any = false;
    for (struct rocm_gpu *gpu = rocm_gpus; gpu; gpu = gpu->next) {
        fractions = event_set_union(fractions, rocm_look_up_counters(gpu, events));
        knows_any |= !event_set_is_empty(&gpu->known);
    }
    /* The service serialises every kernel, counted or not. */
    is_counting = knows_any && ROCM_CALL(refusal, create_context, &context) &&
                  ROCM_CALL(refusal, configure_callback_dispatch_counting_service, context, rocm_on_dispatch,
                            NULL, rocm_on_values, NULL) &&
                  ROCM_CALL(refusal, start_context, context);
}

bool rocm_is_counting(void)
{
    return is_counting;
}

void rocm_stop_counting(void)
{
    char cause[ROCM_CAUSE_SIZE];
    if (atomic_exchange(&is_counting, false) && !ROCM_CALL(cause, stop_context, context))
        hook_warn(WARN_ROCM_STILL_SERIALISED, cause);
}

static int create_config(const struct rocm_gpu *gpu, const event_set *members, uint64_t *config)
{
    uint64_t *counters = calloc(events->count, sizeof *counters);
    size_t count = 0;
    *config = 0;
    if (!counters)
        return ROCP_EXCEEDS_HARDWARE;
    EVENT_SET_EACH(index, members)
        counters[count++] = gpu->counters[index];
    int status = rocp.create_counter_config(gpu->agent, counters, count, config);
    free(counters);
    return status;
}

/* Only making a config tells whether the hardware can take it. */
static int try_config(const struct rocm_gpu *gpu, const event_set *members)
{
    uint64_t config;
    int status = create_config(gpu, members, &config);
    if (status == ROCP_SUCCESS)
        rocp.destroy_counter_config(config);
    return status;
}

static bool fits(void *gpu, const event_set *members)
{
    return try_config(gpu, members) == ROCP_SUCCESS;
}

static bool takes(void *data, uint32_t index, const char *name, struct device_counter *counter)
{
    (void)name;
    const struct rocm_gpu *gpu = data;
    bool is_known = event_set_has(&gpu->known, index);
    if (!is_known || !is_counting) {
        text_copy(counter->cause, sizeof counter->cause,
                  !is_known    ? gpu->refusal
                  : refusal[0] ? refusal
                               : "counting was stopped before its first kernel");
        return false;
    }
    counter->decimals = event_set_has(&fractions, index) ? FRACTION_DECIMALS : 0;
    counter->is_ratio = event_set_has(&gpu->ratios, index);
    event_set alone = NO_EVENTS;
    event_set_add(&alone, index);
    int status = try_config(gpu, &alone);
    if (status != ROCP_EXCEEDS_HARDWARE)
        return rocm_check(status, "create_counter_config", counter->cause);
    warning_format(counter->cause, sizeof counter->cause, WARN_ROCM_COUNTER_NEEDS_PASSES);
    return false;
}

/* Not at the start: a config needs the HSA runtime, which is not up by then. */
static void prepare(struct rocm_gpu *gpu)
{
    device_offer_counters(gpu->device,
                          &(struct device_counting){.context = gpu, .takes = takes, .fits = fits});
    for (uint32_t group = 0; group < device_group_count(gpu->device); group++) {
        char cause[ROCM_CAUSE_SIZE];
        int status = create_config(gpu, device_group(gpu->device, group), &gpu->configs[group]);
        if (rocm_check(status, "create_counter_config", cause))
            continue;
        gpu->configs[group] = 0;
        hook_warn(WARN_ROCM_GROUP_ONLY_TIMED, gpu->index, gpu->name, cause);
    }
}

bool rocm_can_count(struct rocm_gpu *gpu)
{
    static pthread_mutex_t preparing = PTHREAD_MUTEX_INITIALIZER;
    if (!gpu->is_prepared) {
        pthread_mutex_lock(&preparing);
        if (!gpu->is_prepared)
            prepare(gpu);
        gpu->is_prepared = true;
        pthread_mutex_unlock(&preparing);
    }
    return is_counting;
}

/* Adds up each counter's instances. Returns the events that have any, or none if a sum may be short. */
static event_set add_instances(const struct rocm_gpu *gpu, const event_set *wanted,
                               const struct rocp_value *values, size_t count, double *sums)
{
    event_set seen = NO_EVENTS;
    for (size_t i = 0; i < count; i++) {
        uint64_t counter;
        if (rocp.query_record_counter_id(values[i].instance, &counter) != ROCP_SUCCESS)
            return NO_EVENTS;
        EVENT_SET_EACH(index, wanted) {
            if (gpu->counters[index] != counter)
                continue;
            sums[index] += values[i].value;
            event_set_add(&seen, index);
        }
    }
    return seen;
}

void rocm_store_counts(const struct rocm_gpu *gpu, struct launch *launch, const struct rocp_value *values,
                       size_t count)
{
    double *sums = calloc(events->count, sizeof *sums);
    if (!sums)
        return;
    event_set seen = add_instances(gpu, launch->wanted, values, count, sums);
    EVENT_SET_EACH(index, launch->wanted) {
        double rounded = sums[index] * (event_set_has(&fractions, index) ? FRACTION_SCALE : 1) + 0.5;
        if (event_set_has(&seen, index) && rounded >= 0 && rounded < (double)INT64_MAX)
            launch_add_count(launch, index, (uint64_t)rounded);
        else
            hook_warn(WARN_ROCM_NO_VALUE, events->events[index].name, gpu->index, gpu->name);
    }
    free(sums);
}
