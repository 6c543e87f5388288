/* Follows each command through its event's callbacks, so that nothing waits for it. */
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "devices/opencl/opencl.h"

#define EXIT_PATIENCE_NS NS_PER_S

/* By event, of which each holds a reference. Whoever takes one out ends it. */
static struct handle_map pending;
static _Atomic uint32_t callbacks_under_way;

static bool read_tick(cl_event event, cl_uint what, cl_ulong *tick)
{
    return opencl.clGetEventProfilingInfo(event, what, sizeof *tick, tick, NULL) == CL_SUCCESS;
}

/* A command was queued after its call began, and has ended by now. The offset between the clocks moves only
 * as far as those bounds need, so it follows a drift and adds no jitter. */
static uint64_t on_our_clock(const struct opencl_command *command, cl_ulong queued, cl_ulong start,
                             cl_ulong end)
{
    struct opencl_queue *queue = command->queue;
    struct opencl_device *device = queue->device;
    int64_t least_ns = (int64_t)(command->enqueued_ns - (queued && queued <= start ? queued : start));
    int64_t most_ns = (int64_t)(clock_monotonic_ns() - end);
    devices_lock();
    if (!device->has_offset || device->offset_ns < least_ns)
        device->offset_ns = least_ns;
    if (device->offset_ns > most_ns)
        device->offset_ns = most_ns;
    device->has_offset = true;
    uint64_t start_ns = start + (uint64_t)device->offset_ns;
    if (start >= queue->last_end_tick) {
        start_ns = max_u64(start_ns, queue->last_end_ns);
        queue->last_end_tick = end;
        queue->last_end_ns = start_ns + (end - start);
    }
    devices_unlock();
    return start_ns;
}

static void record(const struct opencl_command *command, cl_int status)
{
    cl_ulong queued = 0;
    cl_ulong start = 0;
    cl_ulong end = 0;
    if (!command->launch || status != CL_COMPLETE ||
        !read_tick(command->event, CL_PROFILING_COMMAND_START, &start) ||
        !read_tick(command->event, CL_PROFILING_COMMAND_END, &end) || !start || end < start) {
        launch_fail(command->launch);
        return;
    }
    read_tick(command->event, CL_PROFILING_COMMAND_QUEUED, &queued);
    struct dispatch *dispatch = &command->launch->dispatch;
    uint64_t own_ns = min_u64(command->own_ns, end - start);
    dispatch->queue = command->queue->number;
    dispatch->start_ns = on_our_clock(command, queued, start, end) + own_ns;
    dispatch->duration_ns = end - start - own_ns;
    launch_finish(command->launch);
}

static void end_command(struct opencl_command *command, cl_int status)
{
    /* The next kernel must not start counting while this thread still records. */
    bool is_counted = command->queue->device->is_counted;
    if (is_counted) {
        opencl_cpu_lock();
        opencl_cpu_stop(command);
    }
    record(command, status);
    if (is_counted)
        opencl_cpu_unlock();
    opencl.clReleaseEvent(command->event);
    free(command);
}

static void on_end(cl_event event, cl_int status, void *data)
{
    (void)data;
    atomic_fetch_add(&callbacks_under_way, 1);
    struct opencl_command *command = handle_map_take(&pending, (uintptr_t)event);
    if (command)
        end_command(command, status);
    atomic_fetch_sub(&callbacks_under_way, 1);
}

static void on_start(cl_event event, cl_int status, void *data)
{
    (void)data;
    uint64_t called_ns = clock_monotonic_ns();
    opencl_cpu_lock();
    struct opencl_command *command =
        status >= CL_COMPLETE ? handle_map_get(&pending, (uintptr_t)event) : NULL;
    if (command)
        opencl_cpu_start(command);
    if (command && command->launch && command->launch->wanted)
        command->own_ns = clock_monotonic_ns() - called_ns;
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
    call->command.enqueued_ns = clock_monotonic_ns();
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
    struct opencl_command *command = malloc(sizeof *command);
    if (command)
        *command = (struct opencl_command){.queue = call->command.queue,
                                           .event = event,
                                           .launch = launch,
                                           .enqueued_ns = call->command.enqueued_ns};
    if (!command || !handle_map_put(&pending, (uintptr_t)event, command)) {
        launch_fail(launch);
        opencl.clReleaseEvent(event);
        free(command);
        return;
    }
    if (!call->blocks && call->command.queue->device->is_counted)
        opencl.clSetEventCallback(event, CL_RUNNING, on_start, NULL);
    cl_int status = opencl.clSetEventCallback(event, CL_COMPLETE, on_end, NULL);
    if (status != CL_SUCCESS)
        on_end(event, status, NULL);
}

cl_int opencl_status_of(cl_event event)
{
    cl_int status = CL_RUNNING;
    opencl.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    return status;
}

static void end_if_over(uint64_t key, void *value)
{
    struct opencl_command *command = value;
    cl_int status = opencl_status_of(command->event);
    if (status <= CL_COMPLETE)
        end_command(command, status);
    else
        handle_map_put(&pending, key, command);
}

/* clFinish() may return before the callbacks run, and PoCL runs none for a command that failed. */
void opencl_commands_finish(void)
{
    handle_map_drain(&pending, end_if_over);
    uint64_t deadline_ns = clock_monotonic_ns() + EXIT_PATIENCE_NS;
    while (atomic_load(&callbacks_under_way) && clock_monotonic_ns() < deadline_ns)
        sched_yield();
}
