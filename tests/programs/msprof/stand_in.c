/* Stands in for CANN on a machine with eight devices. It holds its caller to the documented order.
 *
 *   CANN_LOG=FILE          gets "PID CALL ARGUMENTS" for each call, and "PID WRONG WHY" for a broken rule
 *   CANN_FAIL=CALL:N:CODE  makes the N-th such call fail
 *   CANN_FAULTS=N          makes each profiling call take N page faults
 *   CANN_HOOKED=1          makes a span in each start and stop, on the caller's thread and on one it waits
 * for CANN_READY=1           is as if each thread had called aclInit() and aclrtSetDevice(0) */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    INVALID_PARAM = 100000,
    UNINITIALIZE = 100001,
    REPEAT_INITIALIZE = 100002,
    INVALID_FILE = 100003,
    ALREADY_RUN = 100042,
    NOT_RUN = 100043,
    CONTEXT_NULL = 107002,
    FAILURE = 500005,
};

#define DEVICES 8
#define STAMPS 100

struct config {
    char devices[32];
    uint64_t mask;
};

static struct stamp {
    bool used;
    bool running;
    char message[128];
} stamps[STAMPS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool acl_ready, acl_ended, initialised, destructed;
static pid_t owner;
static int configs;
static const struct config *started;
static _Thread_local int current_device = -1;

__attribute__((format(printf, 1, 2))) static void note(const char *format, ...)
{
    char line[4200];
    int length = snprintf(line, sizeof line, "%d ", (int)getpid());
    va_list arguments;
    va_start(arguments, format);
    length += vsnprintf(line + length, sizeof line - (size_t)length - 1, format, arguments);
    va_end(arguments);
    line[length++] = '\n';
    const char *path = getenv("CANN_LOG");
    int fd = path ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666) : -1;
    if (fd < 0 || write(fd, line, (size_t)length) != length)
        abort();
    close(fd);
}

/* Its caller cannot know of aclFinalize(). */
static int wrong(int code, const char *why)
{
    if (!acl_ended)
        note("WRONG %s", why);
    return code;
}

static void take_faults(void)
{
    const char *count = getenv("CANN_FAULTS");
    size_t size = count ? strtoul(count, NULL, 10) * (size_t)getpagesize() : 0;
    volatile char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t offset = 0; offset < size; offset += (size_t)getpagesize())
        memory[offset] = 1;
    munmap((void *)memory, size);
}

/* Takes the lock. Returns the code to fail with, or 0. */
static int enter(const char *call)
{
    static long calls;
    pthread_mutex_lock(&lock);
    take_faults();
    if (destructed || (owner && owner != getpid()))
        note("WRONG %s %s", call, destructed ? "after the static destructors" : "in a forked child");
    char *failure = getenv("CANN_FAIL");
    size_t length = strlen(call);
    if (!failure || strncmp(failure, call, length) != 0 || failure[length] != ':' ||
        ++calls != strtol(failure + length + 1, &failure, 10))
        return 0;
    note("FAILED %s", call);
    return (int)strtol(failure + 1, NULL, 10);
}

static int leave(int code)
{
    pthread_mutex_unlock(&lock);
    errno = ENOTTY;
    return code;
}

#define ENTER()                                                                                              \
    int injected = enter(__func__);                                                                          \
    if (injected)                                                                                            \
    return leave(injected)

static void *make_span(void *unused)
{
    uint32_t unit = ((uint32_t(*)(const char *))dlsym(RTLD_DEFAULT, "ergon_name"))("inside CANN");
    ((void (*)(uint32_t))dlsym(RTLD_DEFAULT, "ergon_begin"))(unit);
    ((void (*)(uint32_t))dlsym(RTLD_DEFAULT, "ergon_end"))(unit);
    return unused;
}

static void meet_hooks(void)
{
    pthread_t thread;
    if (!getenv("CANN_HOOKED") || pthread_create(&thread, NULL, make_span, NULL) != 0)
        return;
    make_span(NULL);
    pthread_join(thread, NULL);
}

__attribute__((constructor)) static void on_load(void)
{
    acl_ready = getenv("CANN_READY") != NULL;
    note("loaded");
}

static void destruct(void)
{
    destructed = true;
}

int aclInit(const char *path)
{
    acl_ready = true;
    return path ? INVALID_FILE : 0;
}

int aclFinalize(void)
{
    note("aclFinalize");
    acl_ended = true;
    initialised = false;
    started = NULL;
    return 0;
}

int aclrtSetDevice(int32_t device)
{
    current_device = device;
    return acl_ready ? 0 : UNINITIALIZE;
}

int aclrtGetDevice(int32_t *device)
{
    *device = current_device < 0 && getenv("CANN_READY") ? 0 : current_device;
    return *device < 0 || acl_ended ? CONTEXT_NULL : 0;
}

int aclprofInit(const char *path, size_t length)
{
    ENTER();
    if (!acl_ready || initialised)
        return leave(wrong(initialised ? REPEAT_INITIALIZE : UNINITIALIZE, "aclprofInit out of turn"));
    if (strlen(path) != length || access(path, W_OK) != 0)
        return leave(wrong(INVALID_FILE, "a bad path"));
    note("init %s", path);
    initialised = true;
    owner = getpid();
    return leave(0);
}

int aclprofFinalize(void)
{
    ENTER();
    if (!initialised)
        return leave(wrong(NOT_RUN, "aclprofFinalize without aclprofInit"));
    if (configs || started)
        wrong(0, "a configuration is left");
    note("finalize");
    initialised = false;
    return leave(0);
}

struct config *aclprofCreateConfig(uint32_t *devices, uint32_t count, uint32_t metrics, const void *events,
                                   uint64_t mask)
{
    bool valid = !enter(__func__) && count && count <= DEVICES && !events;
    struct config made = {.mask = mask};
    for (uint32_t i = 0; valid && i < count; i++) {
        valid = devices[i] < DEVICES && !strchr(made.devices, (int)('0' + devices[i]));
        sprintf(made.devices + strlen(made.devices), "%s%c", i ? "," : "", (int)('0' + devices[i]));
    }
    struct config *config = valid ? malloc(sizeof *config) : NULL;
    if (config) {
        *config = made;
        configs++;
        note("create %u 0x%llx", metrics, (unsigned long long)mask);
    }
    leave(0);
    return config;
}

int aclprofDestroyConfig(struct config *config)
{
    int injected = enter(__func__);
    if (config == started)
        wrong(0, "a started configuration was destroyed");
    note("destroy");
    configs--;
    free(config);
    return leave(injected);
}

int aclprofStart(const struct config *config)
{
    static bool constructed;
    meet_hooks();
    ENTER();
    if (!initialised || started)
        return leave(wrong(started ? ALREADY_RUN : NOT_RUN, "aclprofStart out of turn"));
    /* As a static object in a C++ function would. */
    constructed = constructed || atexit(destruct) == 0;
    note("start %s", config->devices);
    started = config;
    return leave(0);
}

int aclprofStop(const struct config *config)
{
    meet_hooks();
    int injected = enter(__func__);
    if (!initialised || config != started)
        return leave(wrong(initialised ? INVALID_PARAM : NOT_RUN, "aclprofStop out of turn"));
    for (int i = 0; i < STAMPS; i++)
        if (stamps[i].used)
            wrong(0, "a stamp is left");
    note("stop %s", config->devices);
    started = NULL;
    return leave(injected);
}

static int check_stamping(void)
{
    return started && started->mask & 0x80 ? 0 : wrong(FAILURE, "a stamp outside a run with MSPROFTX");
}

void *aclprofCreateStamp(void)
{
    struct stamp *stamp = enter(__func__) || check_stamping() ? NULL : stamps;
    while (stamp && stamp->used)
        stamp = stamp + 1 < stamps + STAMPS ? stamp + 1 : NULL;
    if (stamp)
        *stamp = (struct stamp){.used = true};
    leave(0);
    return stamp;
}

void aclprofDestroyStamp(struct stamp *stamp)
{
    enter(__func__);
    if (!check_stamping() && (!stamp->used || stamp->running))
        wrong(0, "a stamp was destroyed out of turn");
    stamp->used = false;
    leave(0);
}

int aclprofSetStampTraceMessage(struct stamp *stamp, const char *message, uint32_t length)
{
    ENTER();
    if (!stamp->used || length >= sizeof stamp->message - 1 || strlen(message) != length)
        return leave(wrong(FAILURE, "a bad message"));
    memcpy(stamp->message, message, length + 1);
    return leave(0);
}

int aclprofRangeStart(struct stamp *stamp, uint32_t *range)
{
    ENTER();
    if (check_stamping() || !stamp->used || stamp->running)
        return leave(wrong(FAILURE, "aclprofRangeStart out of turn"));
    note("+%s", stamp->message);
    stamp->running = true;
    *range = (uint32_t)(stamp - stamps);
    return leave(0);
}

int aclprofRangeStop(uint32_t range)
{
    int injected = enter(__func__);
    if (check_stamping() || range >= STAMPS || !stamps[range].running)
        return leave(wrong(FAILURE, "aclprofRangeStop out of turn"));
    note("-%s", stamps[range].message);
    stamps[range].running = false;
    return leave(injected);
}
