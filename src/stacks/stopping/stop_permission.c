#include "stacks/stopping/stop_permission.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/proc.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"
#include "stacks/target/thread_times.h"

long yama_scope(void)
{
    char text[16];
    file_read_text(text, sizeof text, "/proc/sys/kernel/yama/ptrace_scope");
    return strtol(text, NULL, 10);
}

bool memory_may_be_read(pid_t pid, bool has_ancestor)
{
    int memory = thread_file_open(pid, pid, "mem");
    file_close(memory);
    return (memory != -EACCES && memory != -EPERM) || (has_ancestor && yama_scope() == SCOPE_ANCESTORS);
}

bool kernel_is_before(const char *release)
{
    struct utsname system;
    return uname(&system) == 0 && strverscmp(system.release, release) < 0;
}

bool stops_can_be_undone(void)
{
#ifdef __aarch64__
    return !kernel_is_before("5.3"); /* PTRACE_GET_SYSCALL_INFO */
#else
    return true;
#endif
}

char *stop_refusal_cause(bool has_ancestor)
{
    long scope = yama_scope();
    if (scope == SCOPE_NOBODY)
        return warning_new(WARN_YAMA_FORBIDS_ALL);
    if (scope == SCOPE_CAPABILITY || (scope == SCOPE_ANCESTORS && !has_ancestor))
        return warning_new(WARN_YAMA_FORBIDS_PTRACE, scope, (long)has_ancestor);
    if (!stops_can_be_undone())
        return heap_format("on AArch64, stopping a thread harmlessly needs Linux 5.3");
    if (proc_number("/proc/self/status", "\nSeccomp"))
        return warning_new(WARN_SECCOMP_FORBIDS_PTRACE);
    return warning_new(WARN_POLICY_FORBIDS_PTRACE);
}
