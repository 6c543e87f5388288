/* Runs OpenCL commands written as arguments, such as `device:1 b:step alpha:100 e:step`.
 *
 *   alpha:N, beta:N, gamma:N   a kernel that writes to N fresh pages, and a wait for it; +alpha:N does not
 * wait spin                       a kernel that runs until `release`, and a wait for its start device:N go on
 * with that device's in-order queue; the first is 0 unordered                  go on with a new out-of-order
 * queue hold, release              the next command waits for a user event; complete it, and end a spin
 *   refuse                     fail the user event
 *   finish                     wait for every queue
 *   write:N, read:N, copy:N, fill:N, map:N   transfers of N bytes
 *   repeat:N                   N kernels that touch nothing new, waiting after every hundred
 *   b:NAME, e:NAME, phase:NAME, pause, resume   ergon's calls
 *   timed:N                    a kernel on a queue with profiling; prints its ns, and the clock around it
 *   inspect                    prints what a program can see of queues, events and errors
 *   memory                     prints the peak resident KiB
 *   touch:N                    the program itself writes to N fresh pages
 *   kill                       SIGKILL
 */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <ergon/ergon.h>

#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define QUEUES_MAX 32
#define TRANSFER_MAX (1 << 20)
#define CHECK(call) check(call, #call)

static const char *source =
    "#define TOUCH(name) kernel void name(global char *p, ulong page) { p[get_global_id(0) * page] = 1; }\n"
    "TOUCH(alpha) TOUCH(beta) TOUCH(gamma)\n"
    "kernel void spin(volatile global char *p, ulong page) { p[0] = 1; while (!p[1]); }\n";

static cl_device_id devices[QUEUES_MAX / 2];
static cl_uint device_count;
static cl_context context;
static cl_program program;
static cl_command_queue queues[QUEUES_MAX];
static cl_uint queue_count;
static cl_command_queue queue;
static cl_device_id device;
static cl_mem buffer; /* of the last kernel */
static cl_event held;
static cl_uint waits;
static volatile char *spinning;
static cl_int error;

static void check(cl_int status, const char *call)
{
    if (status == CL_SUCCESS)
        return;
    fprintf(stderr, "%s gave %d\n", call, status);
    exit(3);
}

static cl_command_queue add_queue(cl_command_queue_properties flags)
{
    cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES, flags, 0};
    CHECK(queue_count == QUEUES_MAX);
    queues[queue_count] =
        clCreateCommandQueueWithProperties(context, device, flags ? properties : NULL, &error);
    CHECK(error);
    return queues[queue_count++];
}

static void set_up(void)
{
    cl_platform_id platforms[16];
    cl_uint count = 0;
    CHECK(clGetPlatformIDs(16, platforms, &count));
    for (cl_uint i = 0; i < count && !device_count; i++)
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, QUEUES_MAX / 2, devices, &device_count);
    context = clCreateContext(NULL, device_count, devices, NULL, NULL, &error);
    CHECK(error);
    program = clCreateProgramWithSource(context, 1, &source, NULL, &error);
    CHECK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    for (cl_uint i = 0; i < device_count; i++) {
        device = devices[i];
        add_queue(0);
    }
    device = devices[0];
    queue = queues[0];
}

static void *fresh_pages(size_t pages)
{
    size_t size = pages * (size_t)getpagesize();
    void *fresh = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(fresh == MAP_FAILED);
    madvise(fresh, size, MADV_NOHUGEPAGE);
    return fresh;
}

static cl_kernel prepare(const char *name, size_t pages, volatile char **memory)
{
    cl_ulong page = (cl_ulong)getpagesize();
    void *fresh = fresh_pages(pages);
    buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, pages * page, fresh, &error);
    CHECK(error);
    cl_kernel kernel = clCreateKernel(program, name, &error);
    CHECK(error);
    CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
    CHECK(clSetKernelArg(kernel, 1, sizeof page, &page));
    if (memory)
        *memory = fresh;
    return kernel;
}

static void enqueue(cl_command_queue on, cl_kernel kernel, size_t items, cl_event *event)
{
    size_t one = 1;
    CHECK(clEnqueueNDRangeKernel(on, kernel, 1, NULL, &items, &one, waits, waits ? &held : NULL, event));
    CHECK(clFlush(on));
    waits = 0;
}

static void launch(const char *name, size_t pages)
{
    cl_event event = NULL;
    enqueue(queue, prepare(name + (name[0] == '+'), pages, NULL), pages, name[0] == '+' ? NULL : &event);
    if (event) {
        CHECK(clWaitForEvents(1, &event));
        CHECK(clReleaseEvent(event));
    }
}

static void spin(void)
{
    enqueue(queue, prepare("spin", 1, &spinning), 1, NULL);
    while (!spinning[0])
        sched_yield();
}

static void repeat(size_t count)
{
    cl_kernel kernel = prepare("alpha", 1, NULL);
    for (size_t i = 1; i <= count; i++) {
        enqueue(queue, kernel, 1, NULL);
        if (i % 100 == 0 || i == count)
            CHECK(clFinish(queue));
    }
}

static unsigned long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static void timed(size_t pages)
{
    cl_command_queue profiled = add_queue(CL_QUEUE_PROFILING_ENABLE);
    cl_kernel kernel = prepare("alpha", pages, NULL);
    cl_event event;
    cl_ulong start;
    cl_ulong end;
    unsigned long long before_ns = now_ns();
    enqueue(profiled, kernel, pages, &event);
    CHECK(clFinish(profiled));
    CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
    CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    printf("%llu %llu %llu\n", (unsigned long long)(end - start), before_ns, now_ns());
}

static bool transfer(const char *step, size_t size)
{
    static char host[TRANSFER_MAX];
    static cl_mem buffers[2];
    for (int i = 0; i < 2 && !buffers[1]; i++)
        buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof host, host, NULL);
    if (strcmp(step, "write") == 0) {
        CHECK(clEnqueueWriteBuffer(queue, buffers[0], CL_FALSE, 0, size, host, 0, NULL, NULL));
    } else if (strcmp(step, "read") == 0) {
        CHECK(clEnqueueReadBuffer(queue, buffers[0], CL_TRUE, 0, size, host, 0, NULL, NULL));
    } else if (strcmp(step, "copy") == 0) {
        CHECK(clEnqueueCopyBuffer(queue, buffers[0], buffers[1], 0, 0, size, 0, NULL, NULL));
    } else if (strcmp(step, "fill") == 0) {
        CHECK(clEnqueueFillBuffer(queue, buffers[0], "x", 1, 0, size, 0, NULL, NULL));
    } else if (strcmp(step, "map") == 0) {
        void *mapped =
            clEnqueueMapBuffer(queue, buffers[0], CL_TRUE, CL_MAP_READ, 0, size, 0, NULL, NULL, NULL);
        CHECK(clEnqueueUnmapMemObject(queue, buffers[0], mapped, 0, NULL, NULL));
    } else {
        return false;
    }
    return true;
}

static cl_uint references_to(cl_command_queue inspected)
{
    cl_uint count = 0;
    CHECK(clGetCommandQueueInfo(inspected, CL_QUEUE_REFERENCE_COUNT, sizeof count, &count, NULL));
    return count;
}

static void inspect_queue(cl_command_queue inspected)
{
    cl_ulong values[8] = {0};
    size_t size = 0;
    size_t one = 1;
    cl_event event;
    CHECK(clGetCommandQueueInfo(inspected, CL_QUEUE_PROPERTIES, sizeof *values, values, NULL));
    printf("flags %llu, list", (unsigned long long)values[0]);
    CHECK(clGetCommandQueueInfo(inspected, CL_QUEUE_PROPERTIES_ARRAY, sizeof values, values, &size));
    for (size_t i = 0; i < size / sizeof *values; i++)
        printf(" %llu", (unsigned long long)values[i]);

    cl_kernel kernel = prepare("alpha", 1, NULL);
    cl_uint references = references_to(inspected);
    enqueue(inspected, kernel, 1, NULL);
    enqueue(inspected, kernel, 1, &event);
    CHECK(clFinish(inspected));
    printf(", profiling %d",
           clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof *values, values, NULL));
    printf(", bad launches %d",
           clEnqueueNDRangeKernel(inspected, kernel, 0, NULL, &one, NULL, 0, NULL, NULL));
    printf(" %d\n", clEnqueueNDRangeKernel(inspected, kernel, 1, NULL, &one, &(size_t){3}, 0, NULL, &event));
    CHECK(clReleaseEvent(event));
    CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseMemObject(buffer));
    /* An event holds its queue, so this never ends if one has leaked. */
    while (references_to(inspected) > references)
        sched_yield();
}

static void inspect(void)
{
    alarm(30);
    inspect_queue(add_queue(0));
    inspect_queue(add_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE));
    inspect_queue(add_queue(CL_QUEUE_PROFILING_ENABLE));
    inspect_queue(clCreateCommandQueueWithProperties(context, device, (cl_queue_properties[]){0}, NULL));
    inspect_queue(clCreateCommandQueue(context, device, 0, NULL));
    clCreateCommandQueue(context, device, 1 << 20, &error);
    printf("bad queue %d\n", error);
}

static bool mark(const char *step, const char *value)
{
    if (strcmp(step, "b") == 0)
        ergon_begin(ergon_name(value));
    else if (strcmp(step, "e") == 0)
        ergon_end(ergon_name(value));
    else if (strcmp(step, "phase") == 0)
        ergon_phase(ergon_name(value));
    else if (strcmp(step, "pause") == 0)
        ergon_pause();
    else if (strcmp(step, "resume") == 0)
        ergon_resume();
    else
        return false;
    return true;
}

static bool act_on_host(const char *step, size_t pages)
{
    struct rusage usage;
    if (strcmp(step, "memory") == 0 && getrusage(RUSAGE_SELF, &usage) == 0)
        printf("%ld\n", usage.ru_maxrss);
    else if (strcmp(step, "touch") == 0)
        memset(fresh_pages(pages), 1, pages * (size_t)getpagesize());
    else if (strcmp(step, "kill") == 0)
        raise(SIGKILL);
    else
        return false;
    return true;
}

static bool synchronise(const char *step)
{
    if (strcmp(step, "hold") == 0) {
        held = clCreateUserEvent(context, NULL);
        waits = 1;
    } else if (strcmp(step, "release") == 0 && spinning) {
        spinning[1] = 1;
    } else if (strcmp(step, "release") == 0 || strcmp(step, "refuse") == 0) {
        CHECK(clSetUserEventStatus(held, strcmp(step, "refuse") == 0 ? -1 : CL_COMPLETE));
    } else if (strcmp(step, "finish") == 0) {
        for (cl_uint i = 0; i < queue_count; i++)
            CHECK(clFinish(queues[i]));
    } else {
        return false;
    }
    return true;
}

static void take(const char *step, const char *value)
{
    size_t number = strtoul(value, NULL, 10);
    if (mark(step, value) || act_on_host(step, number) || synchronise(step) || transfer(step, number))
        return;
    if (strcmp(step, "device") == 0) {
        CHECK(number >= device_count);
        device = devices[number];
        queue = queues[number];
    } else if (strcmp(step, "unordered") == 0) {
        queue = add_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    } else if (strcmp(step, "spin") == 0) {
        spin();
    } else if (strcmp(step, "repeat") == 0) {
        repeat(number);
    } else if (strcmp(step, "timed") == 0) {
        timed(number);
    } else if (strcmp(step, "inspect") == 0) {
        inspect();
    } else {
        launch(step, number ? number : 1);
    }
}

int main(int argc, char **argv)
{
    set_up();
    for (int i = 1; i < argc; i++) {
        char *value = argv[i];
        const char *step = strsep(&value, ":");
        take(step, value ? value : "");
    }
    return 0;
}
