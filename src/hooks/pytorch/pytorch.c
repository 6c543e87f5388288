/* PyTorch: a span for everything that passes through at::RecordFunction.
 *
 * A callback cannot be added before libtorch's constructors have run, so the hook redirects the functions by
 * which it asks for its callbacks. The first call registers them; later calls jump straight to libtorch. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include <ergon/ergon.h>

#include "base/text.h"
#include "base/text/boolean.h"
#include "base/util.h"
#include "hooks/core/attach.h"
#include "hooks/core/enabled.h"
#include "hooks/core/imports.h"
#include "hooks/core/loaded.h"
#include "hooks/core/ranges.h"
#include "hooks/core/warn.h"
#include "hooks/pytorch/abi.h"
#include "hooks/pytorch/python.h"
#include "hooks/pytorch/shims.h"

#define RECORD_FUNCTION_NAME "_ZNK2at14RecordFunction4nameEv"
#define RECORD_FUNCTION_IS_ASYNC "_ZNK2at14RecordFunction7isAsyncEv"

static struct libtorch libtorch;
static const char *library;

/* The ranges that PyTorch 2 puts between an operator and the Python code that calls it again. */
static ergon_id dispatch_mode;
static ergon_id tensor_subclass;

ALWAYS_INLINE void begin(const void *record_function, ergon_id unit)
{
    if (UNLIKELY(libtorch.is_async(record_function)))
        range_begin_async(record_function, unit);
    else
        range_begin(record_function, unit);
}

void pytorch_begin_range(const void *record_function)
{
    pytorch_python_notice_range();
    begin(record_function, ergon_name(libtorch.name(record_function)));
}

/* Autocast, vmap, dispatch modes, interpreters and overloads each pass a call on under the same name. C++
 * code opens plain ranges in this scope too, which have no namespace and may truly recur. */
void pytorch_begin_operator(const void *record_function)
{
    pytorch_python_notice_range();
    const char *name = libtorch.name(record_function);
    ergon_id unit = ergon_name(name);
    if (UNLIKELY((unit == range_innermost() && strstr(name, "::")) || unit == dispatch_mode ||
                 unit == tensor_subclass))
        range_begin_merged(record_function);
    else
        begin(record_function, unit);
}

static void end_callback(const void *record_function, void *context)
{
    (void)context;
    range_end(record_function);
}

static void add_callback(void (*start)(void), unsigned first_scope, unsigned end_scope)
{
    struct callback callback = {start, end_callback, .sampling_probability = 1};
    memset(callback.flags + first_scope, true, end_scope - first_scope);
    libtorch.add_global_callback(callback);
}

static void register_callbacks(void)
{
    void *add = loaded_find(ADD_GLOBAL_CALLBACK);
    libtorch.add_global_callback = (uint64_t(*)(struct callback))add;
    libtorch.name = (const char *(*)(const void *))loaded_find(RECORD_FUNCTION_NAME);
    libtorch.is_async = (bool (*)(const void *))loaded_find(RECORD_FUNCTION_IS_ASYNC);
    if (!add || !libtorch.name || !libtorch.is_async) {
        hook_warn(WARN_PYTORCH_TOO_OLD, !add             ? "at::addGlobalCallback"
                                        : !libtorch.name ? "at::RecordFunction::name"
                                                         : "at::RecordFunction::isAsync");
        return;
    }
    unsigned scope_count = USUAL_SCOPE_COUNT;
    const char *failure =
        boolean_variable_is_on("ERGON_PYTORCH_UNTRIED") ? NULL : pytorch_trial(&libtorch, &scope_count);
    if (failure)
        hook_warn(WARN_PYTORCH_ABI_MISMATCH, symbol_object_at(add).path, failure);
    if (failure || !ranges_prepare())
        return;
    dispatch_mode = ergon_name("PythonDispatchMode");
    tensor_subclass = ergon_name("PythonSubclass");
    add_callback(pytorch_start_operator, SCOPE_OPERATOR, SCOPE_OPERATOR + 1);
    add_callback(pytorch_start_range, SCOPE_OPERATOR + 1, scope_count);
}

static void forward(_Atomic(void *) *pointer, const char *symbol)
{
    void *next = loaded_find(symbol);
    if (!next)
        return;
    library = symbol_object_at(next).path;
    atomic_store(pointer, next);
}

/* The jumps change last: until then other threads wait in pthread_once(), and so miss no operator. */
static void attach_once(void)
{
    register_callbacks();
    forward(&pytorch_range_query, RANGE_QUERY);
    forward(&pytorch_operator_query, OPERATOR_QUERY);
}

void pytorch_on_first_query(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, attach_once);
    loaded_pin(library);
    errno = saved_errno;
}

static void redirect(const struct import *import, const char *symbol, void (*shim)(void))
{
    if (strcmp(import->name, symbol) != 0)
        return;
    /* Of several copies of libtorch, the first is recorded. */
    void *target = import_target(import);
    if (target && target == loaded_find(symbol))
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
    if (!hook_is_enabled("pytorch"))
        return;
    if (loaded_find(OPERATOR_QUERY))
        imports_visit(file, redirect_query);
    else
        HOOK_WARN_ONCE(WARN_PYTORCH_TOO_OLD, "at::getStepCallbacksUnlessEmpty");
}
