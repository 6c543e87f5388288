/* Drives the device core as a backend would, from arguments such as `device:1 alpha beta`. Its two devices
 * count any two of SQ_1 to SQ_8 at once, and SQ_N always reads N. The second device lacks SQ_2.
 * They count any number of TCC_N, which reads N, for N above 8.
 *
 *   NAME        a kernel
 *   device:N    go on with that device
 *   dwell:N     ns to keep a group for; before the first kernel
 *   threads:N   four threads launch N kernels each, and end them in another order
 *   cramped:N   a kernel from a thread with N KiB of stack
 *   abandon     a kernel that never ends
 *   fork        go on in a child, after which the parent exits
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "devices/core/device.h"

#define THREADS 4
#define IN_FLIGHT 100

static struct device *devices[2];
static uint32_t current;
static uint64_t dwell_ns;
static uint64_t readings[EVENTS_MAX];
static uint64_t kernels_a_thread;
static struct handle_map in_flight;

static bool takes(void *context, uint32_t index, const char *name, struct device_counter *counter)
{
    (void)context;
    if (text_starts_with(name, "TCC_"))
        return text_to_u64(name + 4, &readings[index]);
    if (!text_starts_with(name, "SQ_") || !text_to_u64(name + 3, &readings[index]))
        return false;
    if (readings[index] > 8)
        warning_format(counter->cause, sizeof counter->cause, WARN_ROCM_COUNTER_NEEDS_PASSES);
    return readings[index] <= 8 && !(current == 1 && readings[index] == 2);
}

static bool fits(void *context, const event_set *events)
{
    (void)context;
    uint32_t scarce = 0;
    EVENT_SET_EACH(i, events)
        scarce += readings[i] <= 8;
    return scarce <= 2;
}

static struct device *device_in_use(void)
{
    if (!devices[current]) {
        devices[current] =
            device_add(&(struct meta_device){.index = current, .backend = "rocm", .name = "Made up"});
        device_offer_counters(devices[current],
                              &(struct device_counting){.takes = takes, .fits = fits, .dwell_ns = dwell_ns});
    }
    return devices[current];
}

static void finish(struct launch *launch)
{
    launch->dispatch.queue = device_queue(devices[current], 0);
    launch->dispatch.start_ns = clock_monotonic_ns();
    launch->dispatch.duration_ns = 1000;
    if (launch->wanted)
        EVENT_SET_EACH(i, launch->wanted)
            launch_add_count(launch, i, readings[i]);
    launch_finish(launch);
}

static void *launch_many(void *unused)
{
    uint64_t numbers[IN_FLIGHT];
    for (uint64_t done = 0; done < kernels_a_thread; done += IN_FLIGHT) {
        for (int i = 0; i < IN_FLIGHT; i++) {
            struct launch *launch = launch_kernel(devices[current], "many", launch_origin());
            numbers[i] = launch->dispatch.number;
            handle_map_put(&in_flight, numbers[i], launch);
        }
        for (int i = 0; i < IN_FLIGHT; i++)
            finish(handle_map_take(&in_flight, numbers[i * 37 % IN_FLIGHT]));
    }
    return unused;
}

static void run_threads(void)
{
    pthread_t threads[THREADS];
    device_in_use();
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, launch_many, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void *launch_one(void *unused)
{
    finish(launch_kernel(device_in_use(), "cramped", launch_origin()));
    return unused;
}

static void run_cramped(size_t kib)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, kib << 10);
    pthread_create(&thread, &attributes, launch_one, NULL);
    pthread_join(thread, NULL);
}

static void take(const char *step, uint64_t number)
{
    int status = 0;
    if (strcmp(step, "device") == 0) {
        current = number != 0;
    } else if (strcmp(step, "dwell") == 0) {
        dwell_ns = number;
    } else if (strcmp(step, "threads") == 0) {
        kernels_a_thread = number;
        run_threads();
    } else if (strcmp(step, "cramped") == 0) {
        run_cramped(number);
    } else if (strcmp(step, "abandon") == 0) {
        handle_map_put(&in_flight, 0, launch_kernel(device_in_use(), step, launch_origin()));
    } else if (strcmp(step, "fork") != 0) {
        finish(launch_kernel(device_in_use(), step, launch_origin()));
    } else if (fork() > 0 && wait(&status) > 0) {
        exit(status != 0);
    }
}

int main(int argc, char **argv)
{
    /* Filters demangle with the C++ runtime that the program has. */
    if (!dlopen("libstdc++.so.6", RTLD_LAZY) || !devices_start("rocm", NULL))
        return 1;
    for (int i = 1; i < argc; i++) {
        char *value = argv[i];
        const char *step = strsep(&value, ":");
        take(step, value ? strtoull(value, NULL, 10) : 0);
    }
    return 0;
}
