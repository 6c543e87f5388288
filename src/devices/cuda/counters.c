/* Counts a kernel's group of metrics, between the entry and the exit of its launch call. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/threads/background_thread.h"
#include "base/warnings/codes.h"
#include "devices/cuda/cuda.h"

/* A change of group takes about 160 ms on an H100. */
#define DWELL_NS (3 * NS_PER_S)
#define SUSPICIOUS_NS (4 * NS_PER_S)
#define FRACTION_DECIMALS 4
#define FRACTION_SCALE 1e4

#ifdef __SANITIZE_ADDRESS__
#define SANITIZED true
#else
#define SANITIZED false
#endif

enum state {
    UNTRIED,
    COUNTING,
    TIMING_ONLY
};

static struct counters {
    _Atomic enum state state;
    pthread_rwlock_t lock; /* a counted launch writes, and any other reads */
    const struct gpu *_Atomic gpu;
    const char *chip;
    struct range_profiler profiler;
    struct cuda_config *configs; /* by group; each is made at its first use */
    char kernel[256];            /* this and the next are under devices_lock() */
    uint64_t since_ns;
} all[GPUS_MAX];

/* By event; NULL unless it is a device's. */
static const char *names[EVENTS_MAX];
static bool any_wanted;
static pthread_once_t profiler_once = PTHREAD_ONCE_INIT;
static char profiler_failure[CUDA_CAUSE_SIZE];

void counters_init(const struct plan *plan)
{
    for (uint32_t i = 0; i < plan->events.count; i++) {
        const struct event *event = &plan->events.events[i];
        names[i] = event->for_device ? strndup(event->name, strcspn(event->name, ":")) : NULL;
        any_wanted |= event->for_device;
    }
    for (uint32_t i = 0; i < GPUS_MAX; i++) {
        pthread_rwlock_init(&all[i].lock, NULL);
        event_set wanted = devices_wanted_events(i);
        all[i].state = event_set_is_empty(&wanted) ? TIMING_ONLY : UNTRIED;
    }
}

/* On stderr, since a program that hangs never gets to its report. */
static bool tell_if_stuck(const struct counters *counters)
{
    char kernel[sizeof counters->kernel];
    devices_lock();
    bool is_stuck = counters->since_ns && clock_monotonic_ns() - counters->since_ns > SUSPICIOUS_NS;
    memcpy(kernel, counters->kernel, sizeof kernel);
    devices_unlock();
    if (is_stuck)
        warning_print(WARN_CUDA_KERNEL_STUCK, kernel, counters->gpu->ordinal);
    return is_stuck;
}

/* A thread of its own, since a flush waits for a counted launch. */
static void *watch(void *unused)
{
    pthread_setname_np(pthread_self(), CUDA_THREAD_NAME);
    for (;;) {
        clock_sleep(SUSPICIOUS_NS / 10);
        for (const struct counters *counters = all; counters < all + GPUS_MAX; counters++)
            if (counters->gpu && tell_if_stuck(counters))
                return unused;
    }
}

/* The profiler loads a library with RTLD_DEEPBIND, at which a sanitizer ends the program. One that ergon has
 * brought along itself is for tests, which load no such library. */
static bool program_is_sanitized(void)
{
    return !SANITIZED && (dlsym(RTLD_DEFAULT, "__asan_init") || dlsym(RTLD_DEFAULT, "__tsan_init"));
}

static void initialise_profiler(void)
{
    if (program_is_sanitized())
        warning_format(profiler_failure, sizeof profiler_failure, WARN_CUPTI_UNDER_SANITIZER);
    else if (cuda_can_count(profiler_failure) &&
             CUPTI_CALL(profiler_failure, ProfilerInitialize,
                        &CUPTI_PARAMS(Profiler_Initialize, .pPriv = NULL)))
        background_thread_start(NULL, watch, NULL);
}

void counters_on_new_context(void)
{
    if (any_wanted)
        pthread_once(&profiler_once, initialise_profiler);
}

void counters_on_context_end(CUcontext context)
{
    for (struct counters *counters = all; counters < all + GPUS_MAX; counters++) {
        if (!counters->gpu)
            continue;
        pthread_rwlock_wrlock(&counters->lock);
        if (counters->profiler.context == context)
            range_disable(&counters->profiler);
        sync_guard_forget(counters->gpu, context);
        pthread_rwlock_unlock(&counters->lock);
    }
}

static void give_up(struct counters *counters, const char *cause)
{
    hook_warn(WARN_CUDA_ONLY_TIMED, counters->gpu->ordinal, counters->gpu->name, cause);
    range_disable(&counters->profiler);
    counters->state = TIMING_ONLY;
}

static bool is_whole(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return suffix && (strcmp(suffix, ".sum") == 0 || strcmp(suffix, ".min") == 0 ||
                      strcmp(suffix, ".max") == 0 || strcmp(suffix, ".per_second") == 0);
}

static bool depends_on_elapsed_time(const char *name)
{
    return strstr(name, "_elapsed") || strstr(name, "__time_") || strstr(name, ".per_second");
}

static bool takes(void *context, uint32_t index, const char *name, struct device_counter *counter)
{
    const struct counters *counters = context;
    char cause[CUDA_CAUSE_SIZE] = "out of memory";
    if (!names[index] || !cuda_metric_is_countable(counters->chip, name, cause)) {
        text_copy(counter->cause, sizeof counter->cause, cause);
        return false;
    }
    CUpti_Profiler_Host_Object *host = cuda_host_open(counters->chip, cause);
    if (host)
        text_copy(counter->unit, sizeof counter->unit, cuda_describe(host, name).unit);
    cuda_host_close(host);
    if (!ranges_are_automatic() && depends_on_elapsed_time(name))
        hook_warn(WARN_CUPTI_ELAPSED_TOO_LONG, name);
    counter->decimals = is_whole(name) ? 0 : FRACTION_DECIMALS;
    return true;
}

static bool fits(void *context, const event_set *events)
{
    char cause[CUDA_CAUSE_SIZE];
    return cuda_passes(((const struct counters *)context)->chip, names, *events, cause) == 1;
}

static void settle(struct counters *counters, const struct gpu *gpu)
{
    counters->gpu = gpu;
    counters_on_new_context();
    char cause[CUDA_CAUSE_SIZE];
    CUpti_Device_GetChipName_Params chip = CUPTI_PARAMS(Device_GetChipName, .deviceIndex = gpu->ordinal);
    if (profiler_failure[0] || !CUPTI_CALL(cause, DeviceGetChipName, &chip)) {
        give_up(counters, profiler_failure[0] ? profiler_failure : cause);
        return;
    }
    counters->chip = chip.pChipName;
    device_offer_counters(
        gpu->device,
        &(struct device_counting){.context = counters, .takes = takes, .fits = fits, .dwell_ns = DWELL_NS});
    uint32_t groups = device_group_count(gpu->device);
    counters->configs = groups ? calloc(groups, sizeof *counters->configs) : NULL;
    counters->state = counters->configs ? COUNTING : TIMING_ONLY;
}

bool counters_are_on(const struct gpu *gpu)
{
    struct counters *counters = &all[gpu->ordinal];
    if (counters->state == UNTRIED) {
        pthread_rwlock_wrlock(&counters->lock);
        if (counters->state == UNTRIED)
            settle(counters, gpu);
        pthread_rwlock_unlock(&counters->lock);
    }
    return counters->state == COUNTING;
}

void counters_keep_out(const struct gpu *gpu)
{
    pthread_rwlock_rdlock(&all[gpu->ordinal].lock);
}

void counters_let_in(const struct gpu *gpu)
{
    pthread_rwlock_unlock(&all[gpu->ordinal].lock);
}

static void watch_kernel(struct counters *counters, const char *name)
{
    devices_lock();
    text_copy(counters->kernel, sizeof counters->kernel, name ? name : "a kernel");
    counters->since_ns = name ? clock_monotonic_ns() : 0;
    devices_unlock();
}

static bool start(struct counters *counters, CUcontext context, const struct launch *launch)
{
    char cause[CUDA_CAUSE_SIZE];
    struct cuda_config *config = &counters->configs[launch->group];
    if ((config->host || cuda_config_create(config, counters->chip, names, *launch->wanted, cause)) &&
        activity_begin_serial(context, cause)) {
        if (range_start(&counters->profiler, context, config, cause))
            return true;
        activity_end_serial(context);
    }
    give_up(counters, cause);
    return false;
}

bool counters_begin(const struct gpu *gpu, const CUpti_CallbackData *call, const struct launch *launch)
{
    struct counters *counters = &all[gpu->ordinal];
    pthread_rwlock_wrlock(&counters->lock);
    if (counters->state == COUNTING && sync_guard_wait_until_safe(gpu)) {
        watch_kernel(counters, call->symbolName);
        if (start(counters, call->context, launch))
            return true;
        watch_kernel(counters, NULL);
    }
    pthread_rwlock_unlock(&counters->lock);
    return false;
}

static void store(const struct gpu *gpu, struct launch *launch, const double *values)
{
    EVENT_SET_EACH(index, launch->wanted) {
        double count = *values++ * (is_whole(names[index]) ? 1 : FRACTION_SCALE);
        if (count >= 0 && count < (double)INT64_MAX)
            launch_add_count(launch, index, (uint64_t)(count + 0.5)); /* NOLINT(*-incorrect-roundings) */
        else
            hook_warn(WARN_CUPTI_NO_VALUE, names[index], gpu->ordinal, gpu->name);
    }
}

void counters_end(const struct gpu *gpu, struct launch *launch)
{
    struct counters *counters = &all[gpu->ordinal];
    char cause[CUDA_CAUSE_SIZE];
    bool has_values = range_stop(&counters->profiler, cause);
    activity_end_serial(counters->profiler.context);
    if (!launch)
        range_disable(&counters->profiler);
    else if (has_values)
        store(gpu, launch, counters->configs[launch->group].values);
    else
        give_up(counters, cause);
    watch_kernel(counters, NULL);
    pthread_rwlock_unlock(&counters->lock);
}
