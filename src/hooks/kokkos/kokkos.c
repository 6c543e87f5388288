/* Kokkos: kernels and regions become spans, and sections async spans.
 *
 * Kokkos looks these functions up in the tool that its variable names. */
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

#include <ergon/ergon.h>

#include "base/pages.h"
#include "base/text.h"
#include "hooks/core/attach.h"
#include "hooks/core/enabled.h"
#include "hooks/core/loaded.h"
#include "hooks/core/names.h"
#include "hooks/core/ranges.h"
#include "hooks/core/warn.h"
#include "hooks/core/wrapper.h"

/* Values of KOKKOSP_INTERFACE_VERSION, which are dates. The functions below are the same in all of them. */
#define OLDEST_INTERFACE 20171029
#define NEWEST_INTERFACE 20240906

/* How the symbol of every overload of Kokkos::initialize() starts. */
#define INITIALIZE "_ZN6Kokkos10initialize"

/* The overloads for InitArguments, which only the releases that need the old variable define. */
#define OLD_INITIALIZE INITIALIZE "ENS_13InitArgumentsE"
#define OLDER_INITIALIZE INITIALIZE "ERKNS_13InitArgumentsE"

#define MAX_SECTIONS 4096

/* Declares an exported function and starts its definition. */
#define ENTRY_POINT(name, ...)                                                                               \
    ERGON_API void name(__VA_ARGS__);                                                                        \
    void name(__VA_ARGS__)

struct section {
    _Atomic ergon_id unit; /* 0 while the slot is free */
    _Atomic ergon_token span;
};

/* NULL unless ranges are recorded. Kokkos starts its tool before it has other threads call it. */
static struct section *sections;

static bool has_started;

/* Their addresses are the two stacks of ranges. */
static char kernels, regions;

static bool holds_hooks(const char *variable)
{
    const char *value = getenv(variable);
    return value && strstr(value, HOOKS_LIBRARY);
}

static bool holds_another_tool(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value && !holds_hooks(variable);
}

static bool variables_hold_another_tool(void)
{
    return holds_another_tool(KOKKOS_VARIABLE) || holds_another_tool(KOKKOS_OLD_VARIABLE);
}

static void warn_not_started(bool has_other_tool)
{
    if (hook_is_enabled("kokkos"))
        HOOK_WARN_ONCE(has_other_tool ? WARN_KOKKOS_OTHER_TOOL : WARN_KOKKOS_HOOK_NOT_LOADED);
}

/* Kokkos 3.7 and later complain of the old variable, so it is set only where an older one is seen. Kokkos
 * aborts if it is given two different tools, so ergon's gives way to one that a script has added. */
__attribute__((constructor)) static void settle_variables(int argc, char **argv)
{
    bool in_new = holds_hooks(KOKKOS_VARIABLE);
    bool in_old = holds_hooks(KOKKOS_OLD_VARIABLE);
    if (!in_new && !in_old)
        return;
    if (variables_hold_another_tool() || kokkos_option_names_a_tool(argc, argv)) {
        if (in_new)
            unsetenv(KOKKOS_VARIABLE);
        if (in_old)
            unsetenv(KOKKOS_OLD_VARIABLE);
        warn_not_started(true);
        return;
    }
    const char *library = getenv(KOKKOS_VARIABLE);
    if (library && !in_old && (loaded_find(OLD_INITIALIZE) || loaded_find(OLDER_INITIALIZE)))
        setenv(KOKKOS_OLD_VARIABLE, library, 1);
}

/* Kokkos starts its tool here or never, so a program that only links it gets no warning. */
static long on_initialize(const struct wrapper *wrapper, long *words)
{
    long result = wrapper_forward(wrapper, words);
    if (!has_started)
        warn_not_started(variables_hold_another_tool());
    return result;
}

static void wrap_import(const struct import *import)
{
    if (text_starts_with(import->name, INITIALIZE))
        wrapper_install(import, on_initialize, 0);
}

void kokkos_attach(const struct symbol_object *file)
{
    if (hook_is_enabled("kokkos"))
        imports_visit(file, wrap_import);
}

static bool interface_is_known(uint64_t version)
{
    if (version >= OLDEST_INTERFACE && version <= NEWEST_INTERFACE)
        return true;
    hook_warn(WARN_KOKKOS_VERSION, version, OLDEST_INTERFACE, NEWEST_INTERFACE);
    return false;
}

ENTRY_POINT(kokkosp_init_library, int position, uint64_t version, uint32_t device_count, void *devices)
{
    (void)position, (void)device_count, (void)devices;
    has_started = true;
    if (!sections && hook_is_enabled("kokkos") && interface_is_known(version) && ranges_prepare())
        sections = pages_allocate(MAX_SECTIONS * sizeof *sections);
}

/* The settings start with `requires_global_fencing`. A fence around each kernel would change how a GPU
 * program runs. */
ENTRY_POINT(kokkosp_request_tool_settings, uint32_t count, bool *settings)
{
    if (count)
        settings[0] = false;
}

#define KERNEL(kind)                                                                                         \
    ENTRY_POINT(kokkosp_begin_##kind, const char *name, uint32_t device, uint64_t *kernel)                   \
    {                                                                                                        \
        (void)device;                                                                                        \
        *kernel = sections ? (uint64_t)range_push(&kernels, range_name(name)) : 0;                           \
    }                                                                                                        \
    ENTRY_POINT(kokkosp_end_##kind, uint64_t kernel)                                                         \
    {                                                                                                        \
        (void)kernel;                                                                                        \
        if (sections)                                                                                        \
            range_pop(&kernels);                                                                             \
    }

KERNEL(parallel_for)
KERNEL(parallel_reduce)
KERNEL(parallel_scan)

ENTRY_POINT(kokkosp_push_profile_region, const char *name)
{
    if (sections)
        range_push(&regions, range_name(name));
}

ENTRY_POINT(kokkosp_pop_profile_region, void)
{
    if (sections)
        range_pop(&regions);
}

ENTRY_POINT(kokkosp_create_profile_section, const char *name, uint32_t *section)
{
    if (!sections)
        return;
    ergon_id unit = range_name(name);
    /* Going on from the last one passes over the sections that a program keeps. */
    static _Atomic uint32_t last;
    for (uint32_t step = 0, first = atomic_load(&last); step < MAX_SECTIONS; step++) {
        *section = (first + step) % MAX_SECTIONS;
        if (atomic_compare_exchange_strong(&sections[*section].unit, &(ergon_id){0}, unit)) {
            atomic_store(&last, *section);
            return;
        }
    }
    *section = MAX_SECTIONS;
    HOOK_WARN_ONCE(WARN_KOKKOS_TOO_MANY_SECTIONS);
}

static void replace_span(uint32_t section, ergon_token span)
{
    ergon_token running = atomic_exchange(&sections[section].span, span);
    if (running)
        ergon_async_end(running);
}

ENTRY_POINT(kokkosp_start_profile_section, uint32_t section)
{
    if (sections && section < MAX_SECTIONS && !atomic_load(&sections[section].span))
        replace_span(section, ergon_async_begin(atomic_load(&sections[section].unit)));
}

ENTRY_POINT(kokkosp_stop_profile_section, uint32_t section)
{
    if (sections && section < MAX_SECTIONS)
        replace_span(section, 0);
}

ENTRY_POINT(kokkosp_destroy_profile_section, uint32_t section)
{
    if (!sections || section >= MAX_SECTIONS)
        return;
    replace_span(section, 0);
    atomic_store(&sections[section].unit, 0);
}
