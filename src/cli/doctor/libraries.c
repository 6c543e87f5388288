/* Checks of ergon's own hooks, and of the libraries that it loads when it needs them. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text/demangle.h"
#include "base/text/filter.h"
#include "cli/doctor/checks.h"
#include "events/names/libpfm.h"
#include "hooks/core/names.h"
#include "launch/environment.h"

void attach_hooks(const char *hooks)
{
    static const struct plan nothing;
    environment_prepare(&nothing, hooks, NULL);
    unsetenv(PLAN_VARIABLE);
}

static char first_warning[WARNING_SIZE];

static void keep_first(const char *warning)
{
    if (!first_warning[0])
        text_copy(first_warning, sizeof first_warning, warning);
}

/* Returns the first warning that attaching them gave, or NULL. */
static const char *try_attaching(const char *hooks)
{
    first_warning[0] = '\0';
    warning_listener = keep_first;
    attach_hooks(hooks);
    return first_warning[0] ? first_warning : NULL;
}

/* Returns whether a program starts with the hooks preloaded. The loader only complains of one that fails. */
static bool starts_a_program(void)
{
    int status = -1;
    pid_t child = fork();
    if (child == 0) {
        execl("/proc/self/exe", "ergon", "--version", NULL);
        _exit(1);
    }
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static void check_each_hook(struct finding *finding)
{
    AUTO_FREE char *ready = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(hook_names); i++) {
        const char *complaint = try_attaching(hook_names[i].name);
        if (!complaint)
            heap_append(&ready, ", ", hook_names[i].name);
        else if (finding->status == STATUS_OK)
            finding_explain(finding, STATUS_LIMITED, "%s", complaint);
        else
            finding_advise(finding, "%s", complaint);
    }
    finding_detail(finding, "%s", ready ? ready : "");
}

void check_hooks(struct finding *finding)
{
    int ends[2];
    if (pipe2(ends, O_NONBLOCK) != 0 || dup2(ends[1], STDERR_FILENO) < 0) {
        finding_explain(finding, STATUS_UNKNOWN, WARN_HOOKS_NOT_TRIED);
        return;
    }
    unsetenv(OPENCL_VARIABLE);
    const char *complaint = try_attaching("opencl");
    if (complaint) {
        finding_explain(finding, STATUS_UNAVAILABLE, "%s", complaint);
        return;
    }
    const char *devices = getenv(OPENCL_VARIABLE);
    bool started = starts_a_program();
    char loader[FINDING_TEXT_SIZE] = "";
    file_read(ends[0], loader, sizeof loader - 1);
    loader[strcspn(loader, "\n")] = '\0';
    if (!started || strstr(loader, HOOKS_LIBRARY))
        finding_explain(finding, STATUS_UNAVAILABLE, WARN_HOOKS_NOT_PRELOADED,
                        loader[0] ? loader : "the program fails");
    else if (!devices || !dlopen(devices, RTLD_NOW))
        finding_explain(finding, STATUS_LIMITED, WARN_DEVICES_NOT_LOADED,
                        devices ? dlerror() : DEVICES_LIBRARY " is missing");
    else
        check_each_hook(finding);
}

static void count_name(void *count, const char *name)
{
    (void)name;
    ++*(unsigned *)count;
}

void check_libpfm(struct finding *finding)
{
    unsigned count = 0;
    libpfm_each(count_name, &count);
    if (count) {
        finding_detail(finding, "%u names", count);
        return;
    }
    finding_detail(finding, "generic, raw and sysfs names work without it");
    finding_explain(finding, STATUS_UNAVAILABLE, libpfm_load() ? WARN_LIBPFM_TOO_OLD : WARN_NO_LIBPFM);
}

void check_pcre2(struct finding *finding)
{
    char error[FILTER_ERROR_SIZE];
    struct filter *filter = filter_compile("^con+v", error, sizeof error);
    if (!filter)
        finding_explain(finding, STATUS_UNAVAILABLE, WARN_NO_PCRE2);
    else if (!filter_matches(filter, "conv2d"))
        finding_explain(finding, STATUS_UNAVAILABLE, WARN_PCRE2_BROKEN);
    filter_free(filter);
}

void check_demangler(struct finding *finding)
{
    AUTO_FREE char *name = demangle("_Z4convv", true);
    if (!name)
        finding_explain(finding, STATUS_UNAVAILABLE, WARN_NO_DEMANGLER);
    char long_mangled[2 * DEMANGLE_GCC_MAX] = "_Z1f"; /* f(int, int, ...) */
    memset(long_mangled + strlen(long_mangled), 'i', DEMANGLE_GCC_MAX);
    AUTO_FREE char *long_name = demangle(long_mangled, true);
    if (name && !long_name)
        finding_explain(finding, STATUS_LIMITED, WARN_NO_LONG_DEMANGLER, DEMANGLE_GCC_MAX);
}
