#include "cli/environment.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/heap.h"
#include "base/log.h"
#include "base/suggest.h"
#include "cli/speaker.h"
#include "hooks/names.h"

static bool mark_hook(bool *chosen, const char *name, char *error, size_t error_size)
{
    struct suggestion suggestion = {.typed = name};
    bool known = false;
    for (size_t i = 0; i < ARRAY_SIZE(hook_names); i++) {
        bool matches = strcmp(name, "all") == 0 || strcmp(name, hook_names[i].name) == 0;
        chosen[i] |= matches;
        known |= matches;
        suggest_offer(&suggestion, hook_names[i].name);
    }
    if (known)
        return true;
    char *names = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(hook_names); i++)
        heap_append(&names, ", ", hook_names[i].name);
    if (suggestion.nearest[0])
        snprintf(error, error_size, "unknown hook '%s'; did you mean '%s'?", name, suggestion.nearest);
    else
        snprintf(error, error_size, "unknown hook '%s'; --hooks takes all, none, or a list of: %s", name,
                 names);
    free(names);
    return false;
}

char *environment_choose_hooks(const char *requested, char *error, size_t error_size)
{
    if (strcmp(requested, "none") == 0 || strcmp(requested, "off") == 0)
        return heap_format("none");
    bool chosen[ARRAY_SIZE(hook_names)] = {false};
    for (const char *entry = requested; entry;) {
        entry += strspn(entry, " ");
        size_t length = strcspn(entry, ",");
        while (length && entry[length - 1] == ' ')
            length--;
        char *name = heap_copy(entry, length);
        bool known = mark_hook(chosen, name, error, error_size);
        free(name);
        if (!known)
            return NULL;
        entry = strchr(entry, ',');
        entry = entry ? entry + 1 : NULL;
    }
    char *list = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(hook_names); i++)
        if (chosen[i])
            heap_append(&list, ",", hook_names[i].name);
    return list;
}

/* The variables that are added to, as the user had them. */
static struct {
    const char *name;
    bool saved;
    char *value;
} originals[] = {{.name = "LD_PRELOAD"},
                 {.name = "LD_LIBRARY_PATH"},
                 {.name = "ASAN_OPTIONS"},
                 {.name = OPENCL_VARIABLE},
                 {.name = ROCM_VARIABLE}};

static void restore_originals(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(originals); i++) {
        const char *now = getenv(originals[i].name);
        if (!originals[i].saved)
            originals[i].value = now ? heap_format("%s", now) : NULL;
        else if (originals[i].value)
            setenv(originals[i].name, originals[i].value, 1);
        else
            unsetenv(originals[i].name);
        originals[i].saved = true;
    }
}

/* What the user has set comes first, so that it keeps its meaning. */
static void append_variable(const char *name, const char *more)
{
    const char *old = getenv(name);
    char *value = old && old[0] ? heap_format("%s:%s", old, more) : heap_format("%s", more);
    setenv(name, value, 1);
    free(value);
}

/* Relative to this program, so that an installation can be moved. */
static char *find_library(const char *name)
{
    char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return NULL;
    *strrchr(self, '/') = '\0';
    char *relative = heap_format("%s/" ERGON_BIN_TO_LIB "/%s", self, name);
    char *library = realpath(relative, NULL);
    free(relative);
    free(self);
    return library;
}

/* Returns the library's path, for free(), or NULL. */
static char *preload_hooks(void)
{
    static bool impossible;
    if (impossible)
        return NULL;
    char *library = find_library(HOOKS_LIBRARY);
    if (!library || strpbrk(library, ":;")) {
        if (speaker_is_here())
            log_message("running without hooks: %s",
                        library ? "the loader cannot take a path with ':' or ';' in it; move ergon"
                                : HOOKS_LIBRARY " is not in " ERGON_BIN_TO_LIB
                                                " beside this program; install ergon again");
        free(library);
        impossible = true;
        return NULL;
    }
    /* LD_PRELOAD splits at spaces, but LD_LIBRARY_PATH does not. */
    bool has_space = strchr(library, ' ') != NULL;
    append_variable("LD_PRELOAD", has_space ? HOOKS_LIBRARY : library);
    if (has_space) {
        char *directory = heap_copy(library, (size_t)(strrchr(library, '/') - library));
        append_variable("LD_LIBRARY_PATH", directory);
        free(directory);
    }
    /* A program built with AddressSanitizer would refuse to start after a preloaded library. */
    append_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
    return library;
}

/* The runtimes that load one tool, named in a variable. `old_variable` is set only if the user set it, since
 * newer releases complain of it. */
static struct tool_slot {
    const char *hook;
    const char *variable;
    const char *old_variable;
    bool is_device;
    bool wants_old;
    bool explained;
} tool_slots[] = {
    {.hook = "nvtx", .variable = NVTX_VARIABLE},
    {.hook = "itt", .variable = ITT_VARIABLE},
    {.hook = "kokkos", .variable = KOKKOS_VARIABLE, .old_variable = KOKKOS_OLD_VARIABLE},
    {.hook = "cuda", .variable = CUDA_VARIABLE, .is_device = true},
};

/* Removes what an earlier pass or an outer `ergon run` has set, and returns whether there was any. A list
 * of tools is the user's own. */
static bool clear_own_value(const char *variable, const char *library_name)
{
    const char *value = variable ? getenv(variable) : NULL;
    if (!value || strchr(value, ';'))
        return false;
    const char *slash = strrchr(value, '/');
    return strcmp(slash ? slash + 1 : value, library_name) == 0 && unsetenv(variable) == 0;
}

static const char *value_of(const char *variable)
{
    const char *value = variable ? getenv(variable) : NULL;
    return value && *value ? value : NULL;
}

/* `library` is NULL if the hook is not wanted. */
static void fill_tool_slot(struct tool_slot *slot, const char *library)
{
    const char *library_name = slot->is_device ? DEVICES_LIBRARY : HOOKS_LIBRARY;
    clear_own_value(slot->variable, library_name);
    slot->wants_old |= clear_own_value(slot->old_variable, library_name);
    if (!library)
        return;
    const char *taken = value_of(slot->variable) ? slot->variable : slot->old_variable;
    const char *other = value_of(taken);
    if (!other) {
        setenv(slot->variable, library, 1);
        if (slot->wants_old)
            setenv(slot->old_variable, library, 1);
    } else if (!slot->explained && speaker_is_here() && !strstr(other, library_name)) {
        log_message(
            "running without the %s hook: %s already names another tool, %s; unset it to use the hook",
            slot->hook, taken, other);
        slot->explained = true;
    }
}

/* For the runtimes that load a list of tools. An outer `ergon run` may have added the library already. */
static void join_tool_list(const char *variable, const char *library)
{
    const char *tools = value_of(variable);
    if (library && !(tools && strstr(tools, DEVICES_LIBRARY)))
        append_variable(variable, library);
}

/* Given a tool, ROCm's runtime aborts unless it can load the SDK. */
static bool has_rocm_sdk(void)
{
    static bool told;
    dlerror();
    /* This searches without loading, and leaves an error only if there is no such file. */
    if (dlopen("librocprofiler-sdk.so", RTLD_LAZY | RTLD_NOLOAD) || !dlerror())
        return true;
    if (!told && access("/dev/kfd", F_OK) == 0 && speaker_is_here())
        log_message(
            "ROCm kernels will not be recorded: the loader cannot find librocprofiler-sdk.so; add its "
            "directory to LD_LIBRARY_PATH, or leave rocm out of --hooks");
    told = true;
    return false;
}

static void join_rocm_tools(const char *library)
{
    if (!library || !has_rocm_sdk())
        return;
    join_tool_list(ROCM_VARIABLE, library);
    /* rocprofiler-sdk 1.0.0 drops what follows a list's last colon. */
    const char *last = strrchr(value_of(ROCM_VARIABLE), ':');
    if (last && last[1])
        append_variable(ROCM_VARIABLE, "");
}

void environment_prepare(const struct plan *plan, const char *hooks)
{
    char *text = heap_zeroed(1, PLAN_TEXT_SIZE);
    plan_encode(plan, text);
    setenv(PLAN_VARIABLE, text, 1);
    free(text);
    setenv("ERGON_HOOKS", hooks, 1);
    restore_originals();
    char *library = strcmp(hooks, "none") != 0 ? preload_hooks() : NULL;
    char *devices = library ? find_library(DEVICES_LIBRARY) : NULL;
    for (struct tool_slot *slot = tool_slots; slot < tool_slots + ARRAY_SIZE(tool_slots); slot++) {
        const char *tool = slot->is_device ? devices : library;
        fill_tool_slot(slot, hook_is_listed(hooks, slot->hook) ? tool : NULL);
    }
    join_tool_list(OPENCL_VARIABLE, hook_is_listed(hooks, "opencl") ? devices : NULL);
    join_rocm_tools(hook_is_listed(hooks, "rocm") ? devices : NULL);
    free(devices);
    free(library);
}
