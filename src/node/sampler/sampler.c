#include <stdlib.h>
#include <sys/timerfd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/threads/background_thread.h"
#include "base/warnings/codes.h"
#include "node/sampler/state.h"

#define OPEN_WAIT_NS (4 * NS_PER_S)
#define FIRST_READING_WAIT_NS (500 * NS_PER_MS)
#define LAST_READING_WAIT_NS (900 * NS_PER_MS)
#define POLL_NS NS_PER_MS
#define WATCH_PERIOD_NS NS_PER_S
/* A call into a sensor has hung once it has been seen to last this long. */
#define HANG_NS (2 * NS_PER_S)
#define HANG_IN_HASTE_NS (500 * NS_PER_MS)

/* They hide or renumber devices. The sampler speaks for the node, whichever rank's environment it has. */
static const char *const device_masks[] = {
    "ZE_AFFINITY_MASK",    "ONEAPI_DEVICE_SELECTOR", "CUDA_VISIBLE_DEVICES",      "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL",     "ASCEND_RT_VISIBLE_DEVICES",
};

static void give_own_threads(struct sampler *sampler)
{
    VECTOR_EACH(context, &sampler->sensors)
        if (sensor_take(context))
            sensor_give_own_thread(context);
}

/* If threads have run out, each sensor then gives its own warning. */
static void share_thread(struct sampler *sampler)
{
    if (!shared_thread_start(sampler))
        give_own_threads(sampler);
}

/* Time is counted in sleeps, so that a job that is suspended in the middle of a read loses no sensor. */
static void *watch(void *argument)
{
    struct sampler *sampler = argument;
    for (;;) {
        uint64_t start_ns = clock_monotonic_ns();
        bool has_stalled = shared_thread_await_stall(sampler, WATCH_PERIOD_NS);
        if (atomic_load(&sampler->stage) != STAGE_READ)
            return NULL;
        if (has_stalled)
            share_thread(sampler);
        uint64_t waited_ns = min_u64(clock_monotonic_ns() - start_ns, WATCH_PERIOD_NS);
        VECTOR_EACH(context, &sampler->sensors)
            sensor_watch(context, waited_ns, HANG_NS);
    }
}

/* A hung channel is cut off early only where that leaves time to read the sensor's others. */
static void wait_for_sensors(struct sampler *sampler, enum stage stage, uint64_t most_ns)
{
    uint64_t step_ns = 0;
    for (uint64_t waited_ns = 0; waited_ns < most_ns; waited_ns += step_ns) {
        /* So that no last reading waits for another. */
        if (stage == STAGE_STOP)
            give_own_threads(sampler);
        bool are_done = true;
        VECTOR_EACH(context, &sampler->sensors) {
            if (context->sensor->has_independent_channels && stage != STAGE_READ)
                sensor_watch(context, step_ns, stage == STAGE_OPEN ? HANG_NS : HANG_IN_HASTE_NS);
            are_done &= atomic_load(&context->done) >= stage;
        }
        if (are_done)
            return;
        uint64_t start_ns = clock_monotonic_ns();
        clock_sleep(POLL_NS);
        step_ns = min_u64(clock_monotonic_ns() - start_ns, 100 * POLL_NS);
    }
}

static void open_sensors(struct sampler *sampler, const struct sensor *const *table)
{
    for (; *table; table++)
        *VECTOR_PUSH(&sampler->sensors) = (struct sensor_context){.sampler = sampler, .sensor = *table};
    sampler->budget.sensor_count = sampler->sensors.count;
    sampler->budget.sensors = heap_zeroed(sampler->sensors.count, sizeof(struct sensor_costs));
    VECTOR_EACH(context, &sampler->sensors) {
        context->costs = &sampler->budget.sensors[context - sampler->sensors.items];
        sensor_start_thread(context);
    }
    wait_for_sensors(sampler, STAGE_OPEN, OPEN_WAIT_NS);
    VECTOR_EACH(context, &sampler->sensors) {
        uint32_t expected = STAGE_NONE;
        if (atomic_compare_exchange_strong(&context->done, &expected, STAGE_STOP))
            sampler_warn(context, WARN_SENSOR_HANGS_AT_OPEN, (unsigned)(OPEN_WAIT_NS / NS_PER_S));
    }
}

struct sampler *sampler_start(const struct node_settings *settings, const struct sensor *const *sensors)
{
    struct sampler *sampler = heap_zeroed(1, sizeof *sampler);
    sampler->stall_timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (sampler->stall_timer < 0 ||
        meta_create(&sampler->meta, settings->run_directory, settings->run_id,
                    (struct meta_job){.role = ROLE_SAMPLER}, clock_monotonic_ns(), false) != 0) {
        file_close(sampler->stall_timer);
        free(sampler);
        return NULL;
    }
    for (size_t i = 0; i < ARRAY_SIZE(device_masks); i++)
        unsetenv(device_masks[i]);
    for (const struct sensor *const *sensor = sensors; *sensor; sensor++)
        if ((*sensor)->prepare)
            (*sensor)->prepare(settings->command);
    pthread_mutex_init(&sampler->lock, NULL);
    sampler->telemetry.meta = &sampler->meta;
    sampler->telemetry.segment_bytes = settings->segment_bytes;
    sampler->telemetry.segment_age_ns = settings->segment_age_ns;
    sampler->budget.period_ns = max_u64(settings->sample_period_ns, 1);
    sampler->holds_warnings = true;

    sampler_enter_stage(sampler, STAGE_OPEN);
    open_sensors(sampler, sensors);
    sampler_describe(sampler);
    sampler->first_tick_ns = clock_monotonic_ns();
    sampler_enter_stage(sampler, STAGE_READ);
    wait_for_sensors(sampler, STAGE_READ, FIRST_READING_WAIT_NS);
    share_thread(sampler);
    /* Without it, a hang is still noticed at the end. */
    sampler->has_watcher = background_thread_start(&sampler->watcher, watch, sampler) == 0;
    return sampler;
}

void sampler_stop(struct sampler *sampler)
{
    sampler_enter_stage(sampler, STAGE_STOP);
    shared_thread_wake_watcher(sampler);
    if (sampler->has_watcher)
        pthread_join(sampler->watcher, NULL);
    wait_for_sensors(sampler, STAGE_STOP, LAST_READING_WAIT_NS);
    VECTOR_EACH(context, &sampler->sensors)
        if (atomic_load(&context->done) != STAGE_STOP)
            sampler_warn(context, WARN_SENSOR_HANGS_AT_END);
    sampler_close(sampler);
}
