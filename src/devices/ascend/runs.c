#include "devices/ascend/runs.h"

#include <ergon/ergon.h>

#include <pthread.h>
#include <stdlib.h>

#include "base/warnings/codes.h"
#include "devices/ascend/library.h"
#include "devices/ascend/stamps.h"

#define RUNS_MAX 1024
#define DEFAULT_RUN_KEY SPAN_KEY_NOT_ASYNC

/* It refuses a thread that comes back from inside CANN, by way of a hook or exit(). */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    bool initialised;
    _Atomic bool any_began;
    bool ever_started;
    struct aclprofConfig *config; /* the one that is started */
    uint64_t devices;             /* its devices */
    uint32_t open_count;
    _Atomic uint32_t keys_used;
    _Atomic uint64_t keys[RUNS_MAX]; /* 0 where there is no run */
} runs;

/* Returns RUNS_MAX if it is not there. */
static uint32_t find_key(uint64_t key)
{
    for (uint32_t i = 0, used = runs.keys_used; i < used; i++)
        if (runs.keys[i] == key)
            return i;
    return RUNS_MAX;
}

bool msprof_run_is_open(uint64_t key)
{
    return key && find_key(key) != RUNS_MAX;
}

/* aclFinalize() ends profiling too, and that is no failure. */
static bool stop(bool keep_spans)
{
    const char *failed_call = msprof_stamps_close(keep_spans);
    if (!runs.config)
        return true;
    int code = msprof_library.stop(runs.config);
    bool stopped = code != ACL_ERROR_PROF_NOT_RUN && msprof_check("aclprofStop", code);
    if (stopped && failed_call)
        msprof_warn(WARN_MSPROF_STAMPS_LOST, failed_call);
    code = msprof_library.destroy_config(runs.config);
    runs.config = NULL;
    runs.devices = 0;
    return msprof_check("aclprofDestroyConfig", code) && stopped;
}

static void turn_off(void)
{
    span_observer = NULL;
    runs.keys_used = 0;
    stop(false);
    int code = runs.initialised ? msprof_library.finalize() : 0;
    runs.initialised = false;
    if (code != ACL_ERROR_PROF_NOT_RUN)
        msprof_check("aclprofFinalize", code);
}

/* Exit handlers run last to first, and CANN makes its static objects as it needs them. To run before their
 * destructors, ours is registered again after each call that may have made the first of them. */
static void finish_at_exit(void)
{
    atexit(ergon_msprof_finish);
}

static bool start(uint64_t devices)
{
    const struct plan *plan = &recorder.plan;
    uint32_t ids[MSPROF_DEVICES_MAX];
    uint32_t count = 0;
    for (uint64_t left = devices; left; left &= left - 1)
        ids[count++] = (uint32_t)__builtin_ctzll(left);
    struct aclprofConfig *config =
        msprof_library.create_config(ids, count, plan->msprof_metrics, NULL, plan->msprof_mask);
    if (!config) {
        msprof_warn(WARN_MSPROF_CONFIG_FAILED, 63 - __builtin_clzll(devices));
        return false;
    }
    if (!msprof_check("aclprofStart", msprof_library.start(config))) {
        msprof_library.destroy_config(config);
        return false;
    }
    runs.config = config;
    runs.devices = devices;
    if (!runs.ever_started)
        finish_at_exit();
    runs.ever_started = true;
    if (plan->msprof_mask & MSPROF_MASK_STAMPS && msprof_library.has_stamps)
        msprof_stamps_open();
    return true;
}

/* A device can be added only by starting again. */
static bool cover(uint64_t devices)
{
    if (!runs.initialised) {
        runs.initialised = msprof_library_init();
        if (!runs.initialised)
            return false;
        finish_at_exit();
    }
    devices |= runs.devices;
    return devices == runs.devices || (stop(true) && start(devices));
}

/* Returns 0 if the thread has none yet, and device 0 if that cannot be known. */
static uint64_t device_of_thread(void)
{
    int32_t device = 0;
    int code = msprof_library.get_device ? msprof_library.get_device(&device) : 0;
    if (code == ACL_ERROR_COMPILING_STUB_MODE) {
        msprof_library.get_device = NULL;
        return 1;
    }
    return !code && (uint32_t)device < MSPROF_DEVICES_MAX ? 1ULL << device : 0;
}

static void end_run(uint64_t key)
{
    uint32_t index = find_key(key);
    if (index == RUNS_MAX)
        return;
    runs.keys[index] = 0;
    if (--runs.open_count)
        return;
    runs.keys_used = 0;
    if (!stop(false))
        turn_off();
}

static bool is_usable(void)
{
    if (msprof_is_on() && !msprof_library_load())
        turn_off();
    return msprof_is_on();
}

static bool begin_run(uint64_t key, uint64_t devices)
{
    runs.any_began = true;
    end_run(DEFAULT_RUN_KEY);
    if (!is_usable() || runs.open_count == RUNS_MAX)
        return false;
    devices = devices ? devices : recorder.plan.msprof_devices;
    devices = devices ? devices : device_of_thread();
    /* A thread without a device adds none to a run that is going on. */
    if (!cover(devices || runs.devices ? devices : 1)) {
        turn_off();
        return false;
    }
    uint32_t index = find_key(0);
    runs.keys[index == RUNS_MAX ? runs.keys_used++ : index] = key;
    runs.open_count++;
    return true;
}

void msprof_runs_prepare(const pthread_mutexattr_t *lock_kind)
{
    pthread_mutex_init(&lock, lock_kind);
}

bool msprof_run_begin(uint64_t key, uint64_t devices)
{
    if (pthread_mutex_lock(&lock) != 0)
        return false;
    bool began = begin_run(key, devices);
    pthread_mutex_unlock(&lock);
    return began;
}

void msprof_run_end(uint64_t key)
{
    if (!msprof_run_is_open(key) || pthread_mutex_lock(&lock) != 0)
        return;
    end_run(key);
    pthread_mutex_unlock(&lock);
}

bool msprof_default_run_is_due(void)
{
    return !recorder.plan.msprof_spans[0] && !runs.any_began;
}

void msprof_default_run_begin(void)
{
    if (pthread_mutex_trylock(&lock) != 0)
        return;
    if (!runs.any_began && is_usable() && device_of_thread())
        begin_run(DEFAULT_RUN_KEY, 0);
    pthread_mutex_unlock(&lock);
}

void msprof_runs_finish(void)
{
    if (pthread_mutex_lock(&lock) != 0)
        return;
    turn_off();
    pthread_mutex_unlock(&lock);
}

void msprof_runs_warn_if_none(void)
{
    const char *spans = recorder.plan.msprof_spans;
    if (runs.any_began)
        return;
    if (!spans[0])
        msprof_warn(WARN_MSPROF_NO_DEVICE_SET);
    else if (strcmp(spans, MSPROF_NO_SPANS) == 0)
        msprof_warn(WARN_MSPROF_NEVER_BEGUN);
    else
        msprof_warn(WARN_MSPROF_NO_SPAN_MATCHED, spans);
}

/* CANN's threads do not survive a fork, and what has been started is the parent's to stop. */
void msprof_runs_forget_parent(void)
{
    if (runs.any_began || pthread_mutex_trylock(&lock) != 0)
        span_observer = NULL;
    else
        pthread_mutex_unlock(&lock);
}
