#include "launch/environment.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/containers/heap.h"
#include "base/warnings/codes.h"
#include "base/wheels.h"
#include "devices/rocm/abi.h"
#include "hooks/core/names.h"
#include "job/job.h"
#include "plan/ancestor_plan.h"

/* A variable that is added to, as the user had it. */
struct original {
    bool saved;
    char *value;
};

static void restore(struct original *original, const char *name)
{
    const char *now = getenv(name);
    if (!original->saved)
        original->value = now ? heap_format("%s", now) : NULL;
    else if (original->value)
        setenv(name, original->value, 1);
    else
        unsetenv(name);
    original->saved = true;
}

static void restore_originals(void)
{
    static const char *const names[] = {"LD_PRELOAD", "LD_LIBRARY_PATH", "ASAN_OPTIONS", "ERGON_LIBRARY",
                                        ROCM_SDK_VARIABLE};
    static struct original of_loader[ARRAY_SIZE(names)];
    static struct original of_hooks[ARRAY_SIZE(hook_names)];
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        restore(&of_loader[i], names[i]);
    for (size_t i = 0; i < ARRAY_SIZE(hook_names); i++)
        if (hook_names[i].takes_list)
            restore(&of_hooks[i], hook_names[i].variable);
}

/* What the user has set comes first, so that it keeps its meaning. */
static void append_variable(const char *name, const char *more)
{
    const char *old = plan_variable(name);
    AUTO_FREE char *value = heap_format("%s%s%s", old ? old : "", old ? ":" : "", more);
    setenv(name, value, 1);
}

/* Relative to this program, so that an installation can be moved. */
static char *find_library(const char *name)
{
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return NULL;
    *strrchr(self, '/') = '\0';
    AUTO_FREE char *relative = heap_format("%s/" ERGON_BIN_TO_LIB "/%s", self, name);
    return realpath(relative, NULL);
}

static bool loader_finds(const char *library)
{
    dlerror();
    /* This searches without loading, and leaves an error only if there is no such file. */
    return dlopen(library, RTLD_LAZY | RTLD_NOLOAD) || !dlerror();
}

/* Returns, for free(), the folder to preload the stub from. Through the token, a 32-bit loader finds a file
 * that it can take, and musl's, which knows no tokens, finds none and says nothing. */
static char *stub_directory(const char *hooks_library)
{
    int length = (int)(strrchr(hooks_library, '/') - hooks_library);
    char *directory = heap_format("%.*s/ergon/${PLATFORM}", length, hooks_library);
    AUTO_FREE char *stub = heap_format("%s/" PRELOAD_LIBRARY, directory);
    /* A sandbox may name no platform, and a later glibc another. */
    if (!loader_finds(stub))
        directory[length] = '\0';
    return directory;
}

static void preload_stub(const char *hooks_library)
{
    AUTO_FREE char *directory = stub_directory(hooks_library);
    AUTO_FREE char *stub = heap_format("%s/" PRELOAD_LIBRARY, directory);
    /* LD_PRELOAD splits at spaces, but LD_LIBRARY_PATH does not. */
    bool has_space = strchr(stub, ' ') != NULL;
    append_variable("LD_PRELOAD", has_space ? PRELOAD_LIBRARY : stub);
    if (has_space)
        append_variable("LD_LIBRARY_PATH", directory);
#ifdef __SANITIZE_ADDRESS__
    /* The stub of a sanitized ergon brings the sanitizer, after the program's own libraries. */
    append_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
#endif
}

/* Returns the hooks library's path, for free(), or NULL. */
static char *offer_hooks(void)
{
    static bool impossible;
    if (impossible)
        return NULL;
    char *library = find_library(HOOKS_LIBRARY);
    if (!library || strpbrk(library, ":;")) {
        if (job_is_lead_rank)
            warning_print(library ? WARN_HOOKS_PATH_UNUSABLE : WARN_NO_HOOKS_LIBRARY,
                          library ? library : ERGON_BIN_TO_LIB);
        free(library);
        impossible = true;
        return NULL;
    }
    preload_stub(library);
    /* For the Python binding, which loads libergon itself. */
    AUTO_FREE char *recorder = find_library(RECORDER_LIBRARY);
    if (recorder)
        setenv("ERGON_LIBRARY", recorder, 0);
    return library;
}

static const char *library_name_of(const struct hook_name *hook)
{
    return hook->is_device ? DEVICES_LIBRARY : hook->is_jit ? JIT_LIBRARY : HOOKS_LIBRARY;
}

/* Removes what an earlier pass or an outer `ergon run` has set, and returns whether there was any. A list
 * of tools is the user's own. */
static bool clear_own_value(const char *variable, const char *library_name)
{
    const char *value = plan_variable(variable);
    if (!value || strchr(value, ';'))
        return false;
    const char *slash = strrchr(value, '/');
    return strcmp(slash ? slash + 1 : value, library_name) == 0 && unsetenv(variable) == 0;
}

/* For the runtimes that load one tool. `library` is NULL if the hook is not wanted. */
static void fill_tool_slot(const struct hook_name *hook, const char *library)
{
    static struct slot {
        bool wants_old;
        bool explained;
    } slots[ARRAY_SIZE(hook_names)];
    struct slot *slot = &slots[hook - hook_names];
    const char *library_name = library_name_of(hook);
    clear_own_value(hook->variable, library_name);
    slot->wants_old |= clear_own_value(hook->old_variable, library_name);
    if (!library)
        return;

    const char *taken = plan_variable(hook->variable) ? hook->variable : hook->old_variable;
    const char *other = plan_variable(taken);
    if (!other) {
        setenv(hook->variable, library, 1);
        if (slot->wants_old)
            setenv(hook->old_variable, library, 1);
    } else if (!slot->explained && job_is_lead_rank && !strstr(other, library_name)) {
        warning_print(WARN_HOOK_VARIABLE_TAKEN, hook->name, taken, other);
        slot->explained = true;
    }
}

/* For the runtimes that load a list of tools. An outer `ergon run` may have added the library already. */
static void join_tool_list(const struct hook_name *hook, const char *library)
{
    const char *tools = plan_variable(hook->variable);
    if (library && !(tools && strstr(tools, library_name_of(hook))))
        append_variable(hook->variable, library);
}

/* Wheels have versioned names only, and their folder is not on the loader's path. */
char *environment_find_rocm_sdk(const char *command)
{
    const char *chosen = plan_variable(ROCM_SDK_VARIABLE);
    if (chosen)
        return heap_format("%s", chosen);
    char *wheel = wheel_library(command, "_rocm_sdk_core/lib/" ROCM_SDK ".[0-9]*");
    if (wheel)
        return wheel;
    const char *name = loader_finds(ROCM_SDK) ? ROCM_SDK : ROCP_SONAME;
    return loader_finds(name) ? heap_format("%s", name) : NULL;
}

/* Beside an installation, the command may use that or the wheel. Given a bare name, each runtime takes the
 * SDK of its own search path or folder. */
static void name_rocm_sdk(const char *sdk)
{
    const char *root = plan_variable("ROCM_PATH");
    AUTO_FREE char *installed = heap_format("%s/lib/%s", root ? root : "/opt/rocm", basename(sdk));
    bool is_installed = loader_finds(basename(sdk)) || access(installed, R_OK) == 0;
    setenv(ROCM_SDK_VARIABLE, is_installed ? basename(sdk) : sdk, 1);
}

/* Given a tool, ROCm's runtime aborts unless it can load the SDK. */
static bool offer_rocm_sdk(const char *command)
{
    static bool told;
    AUTO_FREE char *sdk = environment_find_rocm_sdk(command);
    if (sdk && !plan_variable(ROCM_SDK_VARIABLE) && strcmp(sdk, ROCM_SDK) != 0)
        name_rocm_sdk(sdk);
    if (!sdk && !told && access("/dev/kfd", F_OK) == 0 && job_is_lead_rank)
        warning_print(WARN_ROCM_SDK_NOT_FOUND);
    told |= !sdk;
    return sdk != NULL;
}

static void join_rocm_tools(const struct hook_name *hook, const char *library, const char *command)
{
    if (!library || !offer_rocm_sdk(command))
        return;
    join_tool_list(hook, library);
    /* rocprofiler-sdk 1.0.0 drops what follows a list's last colon. */
    const char *last = strrchr(plan_variable(hook->variable), ':');
    if (last && last[1])
        append_variable(hook->variable, "");
}

static void offer_tool(const struct hook_name *hook, const char *library, const char *command)
{
    if (strcmp(hook->name, "rocm") == 0)
        join_rocm_tools(hook, library, command);
    else if (hook->takes_list)
        join_tool_list(hook, library);
    else if (hook->variable)
        fill_tool_slot(hook, library);
}

void environment_set_plan(const struct plan *plan)
{
    AUTO_FREE char *parts = heap_zeroed(plan_part_count(plan), PLAN_TEXT_SIZE);
    char *text = parts;
    for (uint32_t part = 0; part < plan_part_count(plan); part++) {
        char name[PLAN_PART_VARIABLE_SIZE];
        snprintf(name, sizeof name, PLAN_PART_VARIABLE, part);
        plan_encode(plan, part, text);
        setenv(part ? name : PLAN_VARIABLE, text, 1);
        text += strlen(text) + 1;
    }
    ancestor_plan_offer(parts, (size_t)(text - parts));
}

void environment_prepare(const struct plan *plan, const char *hooks, const char *command)
{
    environment_set_plan(plan);
    setenv("ERGON_HOOKS", hooks, 1);
    restore_originals();
    AUTO_FREE char *library = strcmp(hooks, "none") != 0 ? offer_hooks() : NULL;
    AUTO_FREE char *devices = library ? find_library(DEVICES_LIBRARY) : NULL;
    AUTO_FREE char *jit = library && plan->stacks ? find_library(JIT_LIBRARY) : NULL;
    for (const struct hook_name *hook = hook_names; hook < hook_names + ARRAY_SIZE(hook_names); hook++) {
        const char *tool = hook->is_device ? devices : hook->is_jit ? jit : library;
        offer_tool(hook, hook_is_listed(hooks, hook->name) ? tool : NULL, command);
    }
}
