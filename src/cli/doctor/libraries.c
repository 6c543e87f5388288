/* Checks of ergon's own hooks, and of the libraries that it loads when it needs them. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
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

/* Returns the first line that has come to stderr since the last call, without ergon's prefix; or NULL. */
static const char *take_complaint(int messages)
{
    static char text[2 * FINDING_TEXT_SIZE];
    ssize_t length = file_read(messages, text, sizeof text - 1);
    if (length <= 0)
        return NULL;
    text[length] = '\0';
    text[strcspn(text, "\n")] = '\0';
    return text_starts_with(text, "ergon: ") ? text + strlen("ergon: ") : text;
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

static void check_each_hook(struct finding *finding, int messages)
{
    char *ready = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(hook_names); i++) {
        attach_hooks(hook_names[i].name);
        const char *complaint = take_complaint(messages);
        if (!complaint)
            heap_append(&ready, ", ", hook_names[i].name);
        else if (finding->status == STATUS_OK)
            finding_explain(finding, STATUS_LIMITED, "%s", complaint);
        else
            finding_advise(finding, "%s", complaint);
    }
    finding_detail(finding, "%s", ready ? ready : "");
    free(ready);
}

void check_hooks(struct finding *finding, const struct machine *machine, const struct check *check)
{
    (void)machine, (void)check;
    int ends[2];
    if (pipe2(ends, O_NONBLOCK) != 0 || dup2(ends[1], STDERR_FILENO) < 0) {
        finding_explain(finding, STATUS_UNKNOWN, "no descriptor is left to try them; raise 'ulimit -n'");
        return;
    }
    unsetenv(OPENCL_VARIABLE);
    attach_hooks("opencl");
    const char *complaint = take_complaint(ends[0]);
    if (complaint) {
        finding_explain(finding, STATUS_UNAVAILABLE, "%s", complaint);
        return;
    }
    const char *devices = getenv(OPENCL_VARIABLE);
    bool started = starts_a_program();
    complaint = take_complaint(ends[0]);
    if (!started || (complaint && strstr(complaint, HOOKS_LIBRARY)))
        finding_explain(finding, STATUS_UNAVAILABLE,
                        HOOKS_LIBRARY " cannot be preloaded (%s); install ergon again",
                        complaint ? complaint : "the program fails");
    else if (!devices || !dlopen(devices, RTLD_NOW))
        finding_explain(finding, STATUS_LIMITED, "no device can be recorded: %s; install ergon again",
                        devices ? dlerror() : DEVICES_LIBRARY " is missing");
    else
        check_each_hook(finding, ends[0]);
}

static void count_name(void *count, const char *name)
{
    (void)name;
    ++*(unsigned *)count;
}

void check_libpfm(struct finding *finding, const struct machine *machine, const struct check *check)
{
    (void)machine, (void)check;
    unsigned count = 0;
    libpfm_each(count_name, &count);
    if (count) {
        finding_detail(finding, "%u names", count);
        return;
    }
    finding_detail(finding, "generic, raw and sysfs names work without it");
    finding_explain(
        finding, STATUS_UNAVAILABLE,
        libpfm_is_installed()
            ? "libpfm4 does not know this CPU; put a newer libpfm.so.4 in LD_LIBRARY_PATH"
            : "libpfm.so.4 cannot be loaded; install libpfm4 (so named in Debian and conda-forge)");
}

void check_pcre2(struct finding *finding, const struct machine *machine, const struct check *check)
{
    (void)machine, (void)check;
    char error[FILTER_ERROR_SIZE];
    struct filter *filter = filter_compile("^con+v", error, sizeof error);
    if (!filter)
        finding_explain(finding, STATUS_UNAVAILABLE, "%s", error);
    else if (!filter_matches(filter, "conv2d"))
        finding_explain(finding, STATUS_UNAVAILABLE, "PCRE2 matches wrongly; install it again");
    filter_free(filter);
}

void check_demangler(struct finding *finding, const struct machine *machine, const struct check *check)
{
    (void)machine, (void)check;
    char *name = demangle("_Z4convv", true);
    if (!name)
        finding_explain(finding, STATUS_UNAVAILABLE,
                        "neither libstdc++.so.6 nor libc++abi.so.1 can be loaded; install one (Debian: "
                        "libstdc++6)");
    char long_mangled[2 * DEMANGLE_GCC_MAX] = "_Z1f"; /* f(int, int, ...) */
    memset(long_mangled + strlen(long_mangled), 'i', DEMANGLE_GCC_MAX);
    char *long_name = demangle(long_mangled, true);
    if (name && !long_name)
        finding_explain(finding, STATUS_LIMITED,
                        "names of over %d bytes stay mangled without libc++abi.so.1; install it (Debian: "
                        "libc++abi1)",
                        DEMANGLE_GCC_MAX);
    free(long_name);
    free(name);
}
