/* The life of a sensor's own thread, and what becomes of one that hangs. */
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/threads/background_thread.h"
#include "base/warnings/codes.h"
#include "node/sampler/state.h"

void sampler_enter_stage(struct sampler *sampler, enum stage stage)
{
    atomic_store(&sampler->stage, stage);
    syscall(SYS_futex, &sampler->stage, FUTEX_WAKE_PRIVATE, INT_MAX);
}

/* A futex makes a tick one system call. A condition variable would add a mutex that all threads want at once.
 */
bool sampler_sleep(struct sampler *sampler, enum stage stage, uint64_t deadline_ns)
{
    struct timespec deadline = clock_timespec(deadline_ns);
    while (atomic_load(&sampler->stage) == stage && clock_monotonic_ns() < deadline_ns)
        syscall(SYS_futex, &sampler->stage, FUTEX_WAIT_BITSET_PRIVATE, stage, &deadline, NULL,
                FUTEX_BITSET_MATCH_ANY);
    return atomic_load(&sampler->stage) == stage;
}

uint64_t sampler_tick(const struct sampler *sampler)
{
    return (clock_monotonic_ns() - sampler->first_tick_ns) / sampler->budget.period_ns;
}

uint64_t sampler_time_of_tick(const struct sampler *sampler, uint64_t tick)
{
    return sampler->first_tick_ns + tick * sampler->budget.period_ns;
}

/* Returns false if it has left the sensor to the shared thread. Ticks that were missed are left out. */
static bool read_each_period(struct sensor_context *context)
{
    struct sampler *sampler = context->sampler;
    sensor_read_due(context, sampler_tick(sampler));
    bool is_kept = atomic_exchange(&context->done, STAGE_READ) == STAGE_READ || !sensor_is_quick(context);
    atomic_store(&context->holder, is_kept ? HOLDER_OWN_THREAD : HOLDER_NONE);
    while (is_kept && context->next_tick != UINT64_MAX &&
           sampler_sleep(sampler, STAGE_READ, sampler_time_of_tick(sampler, context->next_tick)))
        sensor_read_due(context, sampler_tick(sampler));
    return is_kept;
}

/* Also takes up where a hung thread left off. */
static void *run_sensor(void *argument)
{
    struct sensor_context *context = argument;
    if (atomic_load(&context->done) == STAGE_NONE) {
        if (!context->is_open)
            sensor_open(context);
        sensor_try_channels(context);
        uint32_t expected = STAGE_NONE;
        if (!atomic_compare_exchange_strong(&context->done, &expected, STAGE_OPEN))
            return NULL; /* too late: the sampler has begun without it */
    }
    sampler_sleep(context->sampler, STAGE_OPEN, UINT64_MAX);
    if (atomic_load(&context->sampler->stage) == STAGE_READ && !read_each_period(context))
        return NULL;
    sensor_read_last(context);
    atomic_store(&context->done, STAGE_STOP);
    return NULL;
}

static void give_up(struct sensor_context *context)
{
    for (enum batch_kind kind = 0; kind < BATCH_KIND_COUNT; kind++)
        atomic_store(&context->costs->round_ns[kind], 0);
    atomic_store(&context->done, STAGE_STOP);
}

void sensor_start_thread(struct sensor_context *context)
{
    int error = background_thread_start(NULL, run_sensor, context);
    if (!error)
        return;
    sampler_warn(context, WARN_SENSOR_NO_THREAD, file_error_text(error));
    give_up(context);
}

bool sensor_take(struct sensor_context *context)
{
    uint32_t expected = HOLDER_NONE;
    return atomic_compare_exchange_strong(&context->holder, &expected, HOLDER_FOR_ONE_ROUND);
}

void sensor_give_own_thread(struct sensor_context *context)
{
    atomic_store(&context->holder, HOLDER_OWN_THREAD);
    sensor_start_thread(context);
}

void sensor_watch(struct sensor_context *context, uint64_t waited_ns, uint64_t limit_ns)
{
    if (atomic_load(&context->done) == STAGE_STOP)
        return;
    uint64_t call = atomic_load(&context->call);
    context->watched_ns = call == context->watched_call ? context->watched_ns + waited_ns : 0;
    context->watched_call = call;
    if (!call || context->watched_ns < limit_ns || !atomic_compare_exchange_strong(&context->call, &call, 0))
        return;
    struct channel *channel = context->called_channel;
    if (!channel || !context->sensor->has_independent_channels) {
        sampler_warn(context, WARN_SENSOR_HANGS);
        give_up(context);
        return;
    }
    channel->is_dropped = true;
    sampler_warn(context, WARN_CHANNEL_HANGS, channel->described.about.part, channel->described.about.name);
    sensor_start_thread(context);
}
