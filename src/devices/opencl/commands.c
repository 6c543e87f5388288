/* Follows each command through its event's callbacks, so that nothing waits for it. */
#include <sched.h>
#include <stdatomic.h>

#include "devices/core/pool.h"
#include "devices/opencl/opencl.h"

#define EXIT_PATIENCE_NS NS_PER_S

/* Each holds a reference to its event. */
static struct pool commands = {.item_size = sizeof(struct opencl_command)};
static OWN_CACHE_LINE _Atomic uint32_t callbacks_under_way;

/* A command's times on its device's clock. */
struct ticks {
    cl_ulong queued;
    cl_ulong start;
    cl_ulong end;
    uint64_t read_ns; /* on ours, once they had been read */
};

static bool read_tick(cl_event event, cl_uint what, cl_ulong *tick)
{
    return opencl.clGetEventProfilingInfo(event, what, sizeof *tick, tick, NULL) == CL_SUCCESS;
}

/* A command was queued after its call began, and has ended by now. The offset between the clocks moves only
 * as far as those bounds need, so it follows a drift and adds no jitter. Needs the record lock. */
static uint64_t on_our_clock(const struct opencl_command *command, const struct ticks *ticks)
{
    struct opencl_queue *queue = command->queue;
    struct opencl_device *device = queue->device;
    int64_t least_ns = (int64_t)(command->enqueued_ns - ticks->queued);
    int64_t most_ns = (int64_t)(ticks->read_ns - ticks->end);
    if (!device->has_offset || device->offset_ns < least_ns)
        device->offset_ns = least_ns;
    if (device->offset_ns > most_ns)
        device->offset_ns = most_ns;
    device->has_offset = true;
    uint64_t start_ns = ticks->start + (uint64_t)device->offset_ns;
    if (ticks->start >= queue->last_end_tick) {
        start_ns = max_u64(start_ns, queue->last_end_ns);
        queue->last_end_tick = ticks->end;
        queue->last_end_ns = start_ns + (ticks->end - ticks->start);
    }
    return start_ns;
}

/* Returns false if the command failed, or has no times. */
static bool read_ticks(cl_event event, struct ticks *ticks)
{
    if (!read_tick(event, CL_PROFILING_COMMAND_START, &ticks->start) ||
        !read_tick(event, CL_PROFILING_COMMAND_END, &ticks->end))
        return false;
    if (!read_tick(event, CL_PROFILING_COMMAND_QUEUED, &ticks->queued) || !ticks->queued ||
        ticks->queued > ticks->start)
        ticks->queued = ticks->start;
    ticks->read_ns = clock_monotonic_ns();
    return ticks->start && ticks->end >= ticks->start;
}

static void record(const struct opencl_command *command, const struct ticks *ticks)
{
    struct dispatch *dispatch = &command->launch->dispatch;
    uint64_t own_ns = min_u64(command->own_ns, ticks->end - ticks->start);
    dispatch->queue = command->queue->number;
    devices_lock_record();
    dispatch->start_ns = on_our_clock(command, ticks) + own_ns;
    dispatch->duration_ns = ticks->end - ticks->start - own_ns;
    launch_finish(command->launch);
    devices_unlock_record();
}

/* Does nothing if another thread has come first. The command may by then be in use for another event. */
static void end_command(struct opencl_command *command, cl_event event, cl_int status)
{
    if (!atomic_compare_exchange_strong(&command->awaited, &(cl_event){event}, NULL))
        return;
    pool_prefetch(command->launch, offsetof(struct launch, dispatch.counts));
    /* The next kernel must not start counting while this thread still records. */
    bool is_counted = command->queue->device->is_counted;
    if (is_counted) {
        opencl_cpu_lock();
        opencl_cpu_stop(command);
    }
    struct ticks ticks = {0};
    bool has_run = command->launch && status == CL_COMPLETE && read_ticks(event, &ticks);
    if (has_run)
        record(command, &ticks);
    else
        launch_fail(command->launch);
    pool_give(&commands, command);
    if (is_counted)
        opencl_cpu_unlock();
    opencl.clReleaseEvent(event);
}

static void on_end(cl_event event, cl_int status, void *command)
{
    atomic_fetch_add(&callbacks_under_way, 1);
    end_command(command, event, status);
    atomic_fetch_sub(&callbacks_under_way, 1);
}

static void on_start(cl_event event, cl_int status, void *data)
{
    struct opencl_command *command = data;
    uint64_t called_ns = clock_monotonic_ns();
    opencl_cpu_lock();
    if (status >= CL_COMPLETE && atomic_load(&command->awaited) == event) {
        opencl_cpu_start(command);
        if (command->launch && command->launch->wanted)
            command->own_ns = clock_monotonic_ns() - called_ns;
    }
    opencl_cpu_unlock();
}

void opencl_call_begin(struct opencl_call *call, cl_command_queue queue, cl_event *event, bool blocks)
{
    *call = (struct opencl_call){.command.queue = opencl_queue_of(queue), .event = event};
    const struct opencl_device *device = call->command.queue ? call->command.queue->device : NULL;
    if (!device)
        return;
    call->origin = launch_origin();
    call->is_followed = !call->origin.paused || device->is_counted;
    call->event = event || !call->is_followed ? event : &call->own_event;
    call->blocks = blocks && device->is_counted;
    if (call->blocks) {
        opencl_cpu_lock();
        opencl_cpu_start(&call->command);
        opencl_cpu_unlock();
    }
    call->command.enqueued_ns = call->blocks ? clock_monotonic_ns() : call->origin.time_ns;
}

bool opencl_call_end(struct opencl_call *call, cl_int status)
{
    if (call->blocks) {
        opencl_cpu_lock();
        opencl_cpu_stop(&call->command);
        opencl_cpu_unlock();
    }
    if (status == CL_SUCCESS && !(call->command.queue && call->command.queue->device))
        hook_warn(WARN_OPENCL_QUEUE_NOT_RECORDED);
    if (status != CL_SUCCESS && call->own_event)
        opencl.clReleaseEvent(call->own_event);
    return status == CL_SUCCESS && call->is_followed && *call->event;
}

void opencl_call_follow(struct opencl_call *call, struct launch *launch)
{
    cl_event event = *call->event;
    if (!call->own_event)
        opencl.clRetainEvent(event);
    struct opencl_command *command = pool_take(&commands);
    if (!command) {
        launch_fail(launch);
        opencl.clReleaseEvent(event);
        return;
    }
    call->command.event = event;
    call->command.launch = launch;
    memcpy(command, &call->command, offsetof(struct opencl_command, awaited));
    atomic_store_explicit(&command->awaited, event, memory_order_release);
    if (!call->blocks && call->command.queue->device->is_counted)
        opencl.clSetEventCallback(event, CL_RUNNING, on_start, command);
    cl_int status = opencl.clSetEventCallback(event, CL_COMPLETE, on_end, command);
    if (status != CL_SUCCESS)
        on_end(event, status, command);
}

cl_int opencl_status_of(cl_event event)
{
    cl_int status = CL_RUNNING;
    opencl.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    return status;
}

/* It takes the command for a moment, so that no callback releases the event while it is asked. */
static void end_if_over(void *item)
{
    struct opencl_command *command = item;
    cl_event event = atomic_exchange(&command->awaited, NULL);
    if (!event)
        return;
    cl_int status = opencl_status_of(event);
    atomic_store(&command->awaited, event);
    if (status <= CL_COMPLETE)
        end_command(command, event, status);
}

/* clFinish() may return before the callbacks run, and PoCL runs none for a command that failed. */
void opencl_commands_finish(void)
{
    pool_visit(&commands, end_if_over);
    uint64_t deadline_ns = clock_monotonic_ns() + EXIT_PATIENCE_NS;
    while (atomic_load(&callbacks_under_way) && clock_monotonic_ns() < deadline_ns)
        sched_yield();
}
