/* NVTX: pushed ranges become spans, and started ones async spans.
 *
 * Each library that uses NVTX has its own table of functions, and at its first call asks the tool named in
 * NVTX_INJECTION64_PATH to fill it. The handle of a domain or a registered string is the id of its name. */
#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>

#include <ergon/ergon.h>

#include "base/text.h"
#include "base/util.h"
#include "hooks/core/enabled.h"
#include "hooks/core/ranges.h"
#include "hooks/core/warn.h"

#define NEWEST_VERSION 3
#define WIDE_NAME_SIZE 1024

enum {
    TABLE_CALLBACKS = 1,
    TABLE_VERSION = 3,

    MODULE_CORE = 1,
    MODULE_CORE2 = 5,

    EXTENSION_PAYLOAD = 2,
    PAYLOAD_MAJOR = 1,

    MESSAGE_ASCII = 1,
    MESSAGE_UNICODE = 2,
    MESSAGE_REGISTERED = 3
};

typedef void (*function)(void);
typedef const void *(*table_getter)(uint32_t table);
typedef int (*injector)(table_getter get_table);

/* The start of nvtxExtModuleInfo_t */
struct extension {
    uint16_t version;
    uint16_t size;
    uint16_t id;
    uint16_t compatibility; /* its high byte is the major version */
    size_t segment_count;
    const struct {
        size_t id;
        size_t slot_count;
        function *slots;
    } * segments;
};

ERGON_API int InitializeInjectionNvtx2(table_getter get_table);
ERGON_API int InitializeInjectionNvtxExtension(const struct extension *extension);

/* NvtxExportTableCallbacks */
struct callbacks_table {
    size_t size;
    int (*get_module)(int module, function ***slots, unsigned *count);
};

/* The start of NvtxExportTableVersionInfo */
struct version_table {
    size_t size;
    uint32_t version;
};

/* nvtxEventAttributes_t */
struct attributes {
    uint16_t version;
    uint16_t size;
    uint32_t category;
    int32_t color_type;
    uint32_t color;
    int32_t payload_type;
    int32_t reserved;
    uint64_t payload;
    int32_t message_type;
    const void *message;
};

static _Atomic bool is_attached;

/* wcstombs() would depend on the program's locale. */
static ergon_id wide_name(const wchar_t *text)
{
    char name[WIDE_NAME_SIZE];
    size_t length = 0;
    for (; text && *text && length + 4 < sizeof name; text++)
        length += text_encode(name + length, (uint32_t)*text);
    name[length] = '\0';
    return range_name(name);
}

static ergon_id unit_of(const struct attributes *attributes)
{
    if (!attributes || attributes->size < sizeof *attributes)
        return range_name(NULL);
    if (attributes->message_type == MESSAGE_ASCII)
        return range_name(attributes->message);
    if (attributes->message_type == MESSAGE_UNICODE)
        return wide_name(attributes->message);
    uintptr_t handle = (uintptr_t)attributes->message;
    if (attributes->message_type == MESSAGE_REGISTERED && handle && handle <= UINT32_MAX)
        return (ergon_id)handle;
    return range_name(NULL);
}

static uint64_t start_ex(const struct attributes *attributes)
{
    return ergon_async_begin(unit_of(attributes));
}

static uint64_t start_a(const char *message)
{
    return ergon_async_begin(range_name(message));
}

static uint64_t start_w(const wchar_t *message)
{
    return ergon_async_begin(wide_name(message));
}

static void end(uint64_t range)
{
    if (range)
        ergon_async_end(range);
}

/* The default domain is NULL. */
static int push_ex(const struct attributes *attributes)
{
    return range_push(NULL, unit_of(attributes));
}

static int push_a(const char *message)
{
    return range_push(NULL, range_name(message));
}

static int push_w(const wchar_t *message)
{
    return range_push(NULL, wide_name(message));
}

static int pop(void)
{
    return range_pop(NULL);
}

static uint64_t domain_start(const void *domain, const struct attributes *attributes)
{
    (void)domain;
    return start_ex(attributes);
}

static void domain_end(const void *domain, uint64_t range)
{
    (void)domain;
    end(range);
}

static int domain_push(const void *domain, const struct attributes *attributes)
{
    return range_push(domain, unit_of(attributes));
}

/* Its name is inside the payload, which is not decoded. */
static int payload_push(const void *domain)
{
    return range_push(domain, range_name(NULL));
}

static uint64_t payload_start(void)
{
    return start_a(NULL);
}

static const void *handle_a(const char *name)
{
    return (const void *)(uintptr_t)range_name(name);
}

static const void *handle_w(const wchar_t *name)
{
    return (const void *)(uintptr_t)wide_name(name);
}

static const void *register_a(const void *domain, const char *text)
{
    (void)domain;
    return handle_a(text);
}

static const void *register_w(const void *domain, const wchar_t *text)
{
    (void)domain;
    return handle_w(text);
}

/* By NvtxCallbackIdCore and NvtxCallbackIdCore2. NVTX makes the others do nothing. */
static const function core[] = {
    [4] = (function)start_ex, [5] = (function)start_a, [6] = (function)start_w, [7] = (function)end,
    [8] = (function)push_ex,  [9] = (function)push_a,  [10] = (function)push_w, [11] = (function)pop,
};
static const function core2[] = {
    [2] = (function)domain_start, [3] = (function)domain_end,  [4] = (function)domain_push,
    [5] = (function)range_pop,    [10] = (function)register_a, [11] = (function)register_w,
    [12] = (function)handle_a,    [13] = (function)handle_w,
};

/* By NVTX3EXT_CBID_*. These may end the ranges of the others, as in NCCL. Each ignores its last arguments. */
static const function payload[] = {
    [3] = (function)payload_push,
    [4] = (function)range_pop,
    [5] = (function)payload_start,
    [6] = (function)domain_end,
};

static void fill(const struct callbacks_table *callbacks, int module, const function *functions, size_t count)
{
    function **slots = NULL;
    unsigned slot_count = 0;
    if (!callbacks->get_module(module, &slots, &slot_count) || !slots)
        return;
    for (size_t i = 0; i < count && i < slot_count; i++)
        if (functions[i] && slots[i])
            *slots[i] = functions[i];
}

/* NVTX looks for this kind of tool only while its variable is unset, so ergon's value hides it. */
static void *preloaded_tool(const char *entry)
{
    void *tool = dlsym(RTLD_DEFAULT, entry);
    if (!tool)
        dlerror();
    return tool;
}

int InitializeInjectionNvtx2(table_getter get_table)
{
    injector other = (injector)preloaded_tool("InitializeInjectionNvtx2Preinject");
    if (other) {
        if (hook_is_enabled("nvtx"))
            HOOK_WARN_ONCE(WARN_NVTX_OTHER_TOOL);
        return other(get_table);
    }
    if (!hook_is_enabled("nvtx"))
        return 0;

    const struct callbacks_table *callbacks = get_table(TABLE_CALLBACKS);
    const struct version_table *version = get_table(TABLE_VERSION);
    if (!callbacks || callbacks->size < sizeof *callbacks || (version && version->version > NEWEST_VERSION)) {
        HOOK_WARN_ONCE(WARN_NVTX_VERSION);
        return 0;
    }
    if (!ranges_prepare())
        return 0;
    fill(callbacks, MODULE_CORE, core, ARRAY_SIZE(core));
    fill(callbacks, MODULE_CORE2, core2, ARRAY_SIZE(core2));
    is_attached = true;
    return 1;
}

/* NVTX calls this after the function above. Success for an unknown extension leaves its calls doing nothing.
 */
int InitializeInjectionNvtxExtension(const struct extension *extension)
{
    int (*other)(const struct extension *) = preloaded_tool("InitializeInjectionNvtxExtensionPreinject");
    if (other)
        return other(extension);
    if (!is_attached || extension->id != EXTENSION_PAYLOAD ||
        extension->compatibility >> 8 != PAYLOAD_MAJOR || !extension->segment_count)
        return 1;
    for (size_t i = 0; i < ARRAY_SIZE(payload) && i < extension->segments->slot_count; i++)
        if (payload[i])
            extension->segments->slots[i] = payload[i];
    return 1;
}
