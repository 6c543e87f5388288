/* The ranges of roctracer's libroctx64, which PyTorch links. That library tells rocprofiler-sdk nothing. */
#include "hooks/roctx/roctx.h"

#include <string.h>

#include "base/text.h"
#include "base/util.h"
#include "hooks/core/attach.h"
#include "hooks/core/enabled.h"
#include "hooks/core/loaded.h"
#include "hooks/core/wrapper.h"

static long on_push(const struct wrapper *wrapper, long *words)
{
    long level = wrapper_forward(wrapper, words);
    roctx_push((const char *)words[0]);
    return level;
}

static long on_pop(const struct wrapper *wrapper, long *words)
{
    roctx_pop();
    return wrapper_forward(wrapper, words);
}

static long on_start(const struct wrapper *wrapper, long *words)
{
    long id = wrapper_forward(wrapper, words);
    roctx_start((uint64_t)id, (const char *)words[0]);
    return id;
}

static long on_stop(const struct wrapper *wrapper, long *words)
{
    roctx_stop((uint64_t)words[0]);
    return wrapper_forward(wrapper, words);
}

/* The SDK's own library has the same functions, and the backend records those. */
static bool leads_to_roctracer(const struct import *import)
{
    void *target = import_target(import);
    struct symbol_object library = target ? symbol_object_at(target) : (struct symbol_object){0};
    return library.start && loaded_find_in(&library, ROCTRACER_MARKER);
}

static void wrap_import(const struct import *import)
{
    static const struct {
        const char *name;
        wrapper_handler *handle;
    } calls[] = {
        {"roctxRangePushA", on_push},
        {"roctxRangePop", on_pop},
        {"roctxRangeStartA", on_start},
        {"roctxRangeStop", on_stop},
    };
    if (import->is_own || !text_starts_with(import->name, "roctx"))
        return;
    for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
        if (strcmp(import->name, calls[i].name) == 0 && leads_to_roctracer(import) && ranges_prepare())
            wrapper_install(import, calls[i].handle, 0);
}

void roctx_attach(const struct symbol_object *file)
{
    if (hook_is_enabled("rocm"))
        imports_visit(file, wrap_import);
}
