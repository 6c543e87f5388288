/* PyTorch: a span for everything that passes through at::RecordFunction.
 *
 * libtorch may be loaded at any time, so the hook interposes the functions by which it asks for its
 * callbacks. The first call registers a global callback; later ones jump straight to libtorch. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <ergon/ergon.h>

#include "base/log.h"
#include "base/util.h"
#include "hooks/chosen.h"
#include "hooks/loaded.h"
#include "hooks/pytorch_shims.h"
#include "hooks/pytorch_version.h"
#include "hooks/ranges.h"
#include "hooks/warn.h"

#define QUOTE(token) #token
#define SYMBOL_NAME(macro) QUOTE(macro)

#define ADD_GLOBAL_CALLBACK "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE"
#define RECORD_FUNCTION_NAME "_ZNK2at14RecordFunction4nameEv"
#define RECORD_FUNCTION_IS_ASYNC "_ZNK2at14RecordFunction7isAsyncEv"

#define NOT_RECORDED "PyTorch operators were not recorded: "
#define HOW_TO_FORCE "; set ERGON_PYTORCH_UNTRIED=1 to attach anyway, which may crash the program"

/* Oldest first. For each, struct callback was compared with ATen/record_function.h, and the call counts
 * with torch.profiler's. The hook attaches to anything from the first to the last. */
static const struct pytorch_version tried_versions[] = {
    {1, 13}, {2, 1}, {2, 5}, {2, 8}, {2, 13}, {2, 14},
};

/* at::RecordFunctionCallback. It is trivially copyable, so C passes it by value as C++ does. */
struct callback {
    void (*start)(void);
    void (*end)(const void *record_function, void *context);
    double sampling_probability;
    bool scopes[10];
    bool needs_inputs;
    bool needs_outputs;
    bool needs_ids;
};

static struct {
    const char *library;
    const char *(*name)(const void *record_function);
    bool (*is_async)(const void *record_function);
} libtorch;

void pytorch_begin(const void *record_function)
{
    ergon_id unit = ergon_name(libtorch.name(record_function));
    if (UNLIKELY(libtorch.is_async(record_function)))
        range_begin_async(record_function, unit);
    else
        range_begin(record_function, unit);
}

static void end_callback(const void *record_function, void *context)
{
    (void)context;
    range_end(record_function);
}

static bool is_older(struct pytorch_version a, struct pytorch_version b)
{
    return a.major != b.major ? a.major < b.major : a.minor < b.minor;
}

/* The ABI is private, and a mangled name says nothing of a structure's layout. */
static bool version_is_trusted(const char *library)
{
    const char *forced = getenv("ERGON_PYTORCH_UNTRIED");
    if (forced && strcmp(forced, "1") == 0)
        return true;

    struct pytorch_version version;
    if (!pytorch_version_find(library, &version)) {
        hook_warn(NOT_RECORDED "cannot tell which version %.700s is" HOW_TO_FORCE, library);
        return false;
    }
    struct pytorch_version oldest = tried_versions[0];
    struct pytorch_version newest = tried_versions[ARRAY_SIZE(tried_versions) - 1];
    if (is_older(version, oldest) || is_older(newest, version)) {
        hook_warn(NOT_RECORDED
                  "this is PyTorch %u.%u, and the hook was tried with %u.%u to %u.%u" HOW_TO_FORCE,
                  version.major, version.minor, oldest.major, oldest.minor, newest.major, newest.minor);
        return false;
    }
    return true;
}

static void warn_of_missing(const char *symbol)
{
    hook_warn(NOT_RECORDED "this libtorch lacks %s; use PyTorch %u.%u to %u.%u", symbol,
              tried_versions[0].major, tried_versions[0].minor,
              tried_versions[ARRAY_SIZE(tried_versions) - 1].major,
              tried_versions[ARRAY_SIZE(tried_versions) - 1].minor);
}

static void register_callback(void)
{
    struct loaded_function add = loaded_find(ADD_GLOBAL_CALLBACK);
    libtorch.name = (const char *(*)(const void *))loaded_find(RECORD_FUNCTION_NAME).address;
    libtorch.is_async = (bool (*)(const void *))loaded_find(RECORD_FUNCTION_IS_ASYNC).address;
    if (!add.address || !libtorch.name || !libtorch.is_async) {
        warn_of_missing(!add.address     ? "at::addGlobalCallback"
                        : !libtorch.name ? "at::RecordFunction::name"
                                         : "at::RecordFunction::isAsync");
        return;
    }
    if (!version_is_trusted(add.library) || !ranges_prepare())
        return;

    struct callback callback = {
        .start = pytorch_start_callback, .end = end_callback, .sampling_probability = 1};
    memset(callback.scopes, true, sizeof callback.scopes);
    ((uint64_t(*)(struct callback))add.address)(callback);
}

/* Without the hooks, the dynamic linker would have ended the program in the same way. */
static void undefined_query(void)
{
    log_message("the program called at::getStepCallbacks, which no loaded library defines");
    _exit(127);
}

static void forward(_Atomic(void *) *pointer, const char *symbol)
{
    struct loaded_function next = loaded_find(symbol);
    if (next.address)
        libtorch.library = next.library;
    atomic_store(pointer, next.address ? next.address : (void *)undefined_query);
}

/* The jumps change last: until then other threads wait in pthread_once(), and so miss no operator. */
static void attach_once(void)
{
    if (hook_chosen("pytorch"))
        register_callback();
    forward(&pytorch_range_query, SYMBOL_NAME(RANGE_QUERY));
    forward(&pytorch_operator_query, SYMBOL_NAME(OPERATOR_QUERY));
}

void pytorch_attach(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, attach_once);
    loaded_pin(libtorch.library);
    errno = saved_errno;
}

/* A libtorch from before those functions never calls the hook, so only the exit can notice it. */
__attribute__((destructor)) static void warn_if_too_old(void)
{
    if (libtorch.library || !(loaded_has_library("libtorch_cpu.so") || loaded_has_library("libtorch.so")))
        return;
    if (hook_chosen("pytorch") && !loaded_find(SYMBOL_NAME(OPERATOR_QUERY)).address)
        warn_of_missing("at::getStepCallbacksUnlessEmpty, so it is too old");
}
