/* One thread reads all the quick sensors, because waking a thread costs more than reading one.
 *
 * It keeps pushing a timer ahead of itself. If a sensor holds it up, the timer expires, and the watcher
 * starts a successor that goes on with the other sensors. */
#include <poll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/threads/background_thread.h"
#include "node/sampler/state.h"

/* How long after its tick a round may end. */
#define ROUND_LIMIT_NS (20 * NS_PER_MS)

static void set_timer(const struct sampler *sampler, uint64_t deadline_ns)
{
    timerfd_settime(sampler->stall_timer, TFD_TIMER_ABSTIME,
                    &(struct itimerspec){.it_value = clock_timespec(deadline_ns)}, NULL);
}

/* Returns the next tick at which the sensor may need this thread, or UINT64_MAX. */
static uint64_t read_sensor(struct sensor_context *context, uint64_t tick)
{
    if (!sensor_take(context))
        return context->holder == HOLDER_OWN_THREAD || context->done == STAGE_STOP ? UINT64_MAX : tick + 1;
    if (context->next_tick <= tick)
        sensor_read_due(context, tick);
    uint64_t next_tick = context->next_tick;
    if (sensor_is_quick(context))
        atomic_store(&context->holder, HOLDER_NONE);
    else
        sensor_give_own_thread(context);
    return next_tick;
}

/* Ticks that were missed are left out. */
static void *read_quick_sensors(void *argument)
{
    struct sampler *sampler = argument;
    uint32_t number = atomic_fetch_add(&sampler->shared_thread_number, 1) + 1;
    uint64_t due_ns = clock_monotonic_ns();
    while (atomic_load(&sampler->shared_thread_number) == number) {
        /* With no sensor left, it stops the timer, or the watcher would start one successor after another. */
        set_timer(sampler, due_ns ? due_ns + ROUND_LIMIT_NS : 0);
        if (!sampler_sleep(sampler, STAGE_READ, due_ns)) {
            shared_thread_wake_watcher(sampler); /* in case this thread has just undone that */
            break;
        }
        if (!due_ns)
            break;
        uint64_t tick = sampler_tick(sampler);
        uint64_t next_tick = UINT64_MAX;
        VECTOR_EACH(context, &sampler->sensors)
            if (atomic_load(&sampler->shared_thread_number) == number)
                next_tick = min_u64(next_tick, read_sensor(context, tick));
        due_ns = next_tick == UINT64_MAX
                     ? 0
                     : max_u64(sampler_time_of_tick(sampler, next_tick), clock_monotonic_ns());
    }
    return NULL;
}

bool shared_thread_start(struct sampler *sampler)
{
    return background_thread_start(NULL, read_quick_sensors, sampler) == 0;
}

bool shared_thread_await_stall(const struct sampler *sampler, uint64_t most_ns)
{
    struct timespec patience = clock_timespec(most_ns);
    uint64_t expirations = 0;
    return ppoll(&(struct pollfd){sampler->stall_timer, POLLIN, 0}, 1, &patience, NULL) > 0 &&
           read(sampler->stall_timer, &expirations, sizeof expirations) > 0;
}

void shared_thread_wake_watcher(const struct sampler *sampler)
{
    set_timer(sampler, 1);
}
