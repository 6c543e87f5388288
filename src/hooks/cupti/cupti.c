/* Warns when the program has a client of CUPTI of its own, beside the CUDA backend. The backend is told of no
 * such client, and can only see later that records have stopped coming. */

#include <stdlib.h>
#include <string.h>

#include "hooks/core/attach.h"
#include "hooks/core/enabled.h"
#include "hooks/core/warn.h"
#include "hooks/core/wrapper.h"

/* Of CUptiResult. */
enum {
    SUCCESS = 0,
    HAS_A_SUBSCRIBER = 39
};

static long on_subscribe(const struct wrapper *wrapper, long *words)
{
    long result = wrapper_forward(wrapper, words);
    if ((int)result == HAS_A_SUBSCRIBER)
        HOOK_WARN_ONCE(WARN_OWN_PROFILER_REFUSED);
    return result;
}

static long on_register_buffers(const struct wrapper *wrapper, long *words)
{
    long result = wrapper_forward(wrapper, words);
    if ((int)result == SUCCESS)
        HOOK_WARN_ONCE(WARN_CUPTI_SHARED);
    return result;
}

static void wrap_import(const struct import *import)
{
    if (import->is_own)
        return;
    if (strcmp(import->name, "cuptiSubscribe") == 0 || strcmp(import->name, "cuptiSubscribe_v2") == 0)
        wrapper_install(import, on_subscribe, 0);
    else if (strcmp(import->name, "cuptiActivityRegisterCallbacks") == 0)
        wrapper_install(import, on_register_buffers, 0);
}

void cupti_attach(const struct symbol_object *file)
{
    const char *tool = getenv("CUDA_INJECTION64_PATH");
    if (hook_is_enabled("cuda") && tool && strstr(tool, DEVICES_LIBRARY))
        imports_visit(file, wrap_import);
}
