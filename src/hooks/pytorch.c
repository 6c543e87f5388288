/* PyTorch: a span for everything that passes through at::RecordFunction.
 *
 * A callback cannot be added before libtorch's constructors have run, so the hook redirects the functions by
 * which it asks for its callbacks. The first call registers one; later calls jump straight to libtorch. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include <ergon/ergon.h>

#include "base/switch.h"
#include "base/text.h"
#include "base/util.h"
#include "hooks/attach.h"
#include "hooks/chosen.h"
#include "hooks/imports.h"
#include "hooks/loaded.h"
#include "hooks/pytorch_python.h"
#include "hooks/pytorch_shims.h"
#include "hooks/pytorch_version.h"
#include "hooks/ranges.h"
#include "hooks/warn.h"

/* at::getStepCallbacksUnlessEmpty(RecordScope), which the dispatcher calls before every operator. */
#define OPERATOR_QUERY "_ZN2at27getStepCallbacksUnlessEmptyENS_11RecordScopeE"
/* at::getStepCallbacks(RecordScope), which a range that C++ code opens before any operator calls. */
#define RANGE_QUERY "_ZN2at16getStepCallbacksENS_11RecordScopeE"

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
    pytorch_python_notice_range();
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
    if (switch_variable_is_on("ERGON_PYTORCH_UNTRIED"))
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

static void forward(_Atomic(void *) *pointer, const char *symbol)
{
    struct loaded_function next = loaded_find(symbol);
    if (!next.address)
        return;
    libtorch.library = next.library;
    atomic_store(pointer, next.address);
}

/* The jumps change last: until then other threads wait in pthread_once(), and so miss no operator. */
static void attach_once(void)
{
    register_callback();
    forward(&pytorch_range_query, RANGE_QUERY);
    forward(&pytorch_operator_query, OPERATOR_QUERY);
}

void pytorch_on_first_query(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, attach_once);
    loaded_pin(libtorch.library);
    errno = saved_errno;
}

static void redirect(const struct import *import, const char *symbol, void (*shim)(void))
{
    if (strcmp(import->name, symbol) != 0)
        return;
    /* Of several copies of libtorch, the first is recorded. */
    void *target = import_target(import);
    if (target && target == loaded_find(symbol).address)
        import_redirect(import, (void *)shim);
}

static void redirect_query(const struct import *import)
{
    if (!text_starts_with(import->name, "_ZN2at"))
        return;
    redirect(import, OPERATOR_QUERY, pytorch_operator_shim);
    redirect(import, RANGE_QUERY, pytorch_range_shim);
}

void pytorch_attach(const struct symbol_object *file)
{
    static atomic_bool warned;
    if (!hook_chosen("pytorch"))
        return;
    if (loaded_find(OPERATOR_QUERY).address)
        imports_visit(file, redirect_query);
    else if (!atomic_exchange(&warned, true))
        warn_of_missing("at::getStepCallbacksUnlessEmpty, so it is too old");
}
