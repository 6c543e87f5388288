#include "events/cause.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "base/file.h"
#include "base/proc.h"
#include "base/text.h"

void event_add_note(struct event *event, const char *row, ...)
{
    char note[EVENT_NOTE_SIZE];
    FORMAT_VARARGS(warning_vformat, note, sizeof note, row);
    if (!warning_is(event->note, row))
        text_append(event->note, sizeof event->note, "; ", "%s", note);
}

void event_set_unavailable(struct event *event, const char *row, ...)
{
    FORMAT_VARARGS(warning_vformat, event->note, sizeof event->note, row);
    event->source = EVENT_UNAVAILABLE;
}

void cause_note_missing_cores(struct event *event, const struct core_pmus *cores)
{
    if (event->class != EVENT_HARDWARE || !event->encoding_count || event->encoding_count >= cores->count)
        return;
    char names[EVENT_MAX_CORE_PMUS * (PMU_NAME_SIZE + sizeof " and ")] = "";
    for (uint32_t i = 0; i < event->encoding_count; i++)
        text_append(names, sizeof names, " and ", "%s", cores->pmus[event->encodings[i].core_pmu].name);
    event_add_note(event, WARN_SOME_CORES_ONLY, names);
    event->generic[0] = '\0';
}

#define SAY(cause, ...) warning_format(cause, EVENT_NOTE_SIZE, __VA_ARGS__)

static bool under_hypervisor(void)
{
#if defined(__x86_64__)
    unsigned eax = 0;
    unsigned ebx = 0;
    unsigned ecx = 0;
    unsigned edx = 0;
    return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx >> 31;
#else
    return false;
#endif
}

void cause_no_core_pmu(char *cause)
{
    bool is_guest = under_hypervisor();
    SAY(cause, WARN_NO_PMU, is_guest ? "this virtual machine exposes" : "the kernel found",
        is_guest ? "enable its virtual PMU or use bare metal"
                 : "in a virtual machine, enable the virtual PMU");
}

/* Returns 0 for a level that forbids nothing of ours, and for one that cannot be read. */
static unsigned paranoid_level(void)
{
    char text[16];
    uint64_t level = 0;
    file_read_text(text, sizeof text, "/proc/sys/kernel/perf_event_paranoid");
    return text_to_u64(text, &level) ? (unsigned)level : 0;
}

/* Asking with prctl() could itself be fatal under a filter. */
static bool under_seccomp(void)
{
    return proc_number("/proc/self/status", "Seccomp:") == SECCOMP_MODE_FILTER;
}

bool cause_is_denial(int error)
{
    return error == -EACCES || error == -EPERM;
}

static void say_errno(char *cause, int error)
{
    if (error == -EMFILE)
        SAY(cause, WARN_NO_DESCRIPTOR, file_error_text(error));
    else
        SAY(cause, WARN_PERF_OPEN_FAILED, file_error_text(error));
}

void cause_perf_refused(char *cause, const struct event *event, int error)
{
    unsigned level = paranoid_level();
    if (error == -EACCES && level > 2)
        SAY(cause, WARN_PARANOID_FORBIDS_PERF, level, event->has_target && event->pid == -1 ? 0 : 1);
    else if ((cause_is_denial(error) || error == -ENOSYS) && under_seccomp())
        SAY(cause, WARN_SECCOMP_FORBIDS_PERF);
    else if (cause_is_denial(error))
        SAY(cause, WARN_POLICY_FORBIDS_PERF);
    else if (error == -ENOSYS || error == -ENODEV || error == -ENOENT)
        SAY(cause, WARN_NO_PERF);
    else
        say_errno(cause, error);
}

void cause_kernel_mode_refused(char *cause)
{
    unsigned level = paranoid_level();
    if (level > 1)
        SAY(cause, WARN_PARANOID_HIDES_KERNEL, level, 1);
    else
        SAY(cause, WARN_POLICY_HIDES_KERNEL);
}

bool cause_is_system_wide(uint32_t type)
{
    bool system_wide = false;
    for (struct pmu_walk walk = {0}; type >= PERF_TYPE_MAX && pmu_next(&walk);)
        system_wide |= walk.pmu.type == type && pmu_has(&walk.pmu, ".", "cpumask");
    return system_wide;
}

static void say_rejected(char *cause, const struct event *event)
{
    if (event->class == EVENT_HARDWARE)
        SAY(cause, WARN_CPU_LACKS_EVENT);
    else if (event->class == EVENT_BREAKPOINT)
        SAY(cause, WARN_BREAKPOINT_REJECTED);
    else if (event->class == EVENT_OTHER && event->modes_chosen)
        SAY(cause, WARN_MODIFIER_REJECTED);
    else
        SAY(cause, WARN_KERNEL_LACKS_EVENT);
}

void cause_open_failed(char *cause, const struct event *event, int error)
{
    if (cause_is_denial(error) && !event->exclude_kernel && paranoid_level() > 1)
        cause_kernel_mode_refused(cause);
    else if (cause_is_denial(error))
        SAY(cause, WARN_EVENT_PRIVILEGED);
    else if (error == -ENOSPC)
        cause_no_room(cause, event->class);
    else if (error == -EBUSY)
        SAY(cause, WARN_PMU_BUSY);
    else if (error == -ENOENT || error == -EINVAL || error == -EOPNOTSUPP || error == -ENODEV)
        say_rejected(cause, event);
    else
        say_errno(cause, error);
}

void cause_target_refused(char *cause, const struct event *event, int error)
{
    if (cause_is_denial(error) && event->pid == -1)
        SAY(cause, WARN_WHOLE_CPU_DENIED);
    else if (cause_is_denial(error) && event->pid > 0)
        SAY(cause, WARN_PROCESS_DENIED, event->pid);
    else if (error == -ESRCH)
        SAY(cause, WARN_PROCESS_ENDED, event->pid);
    else if (event->cpu >= 0 && (error == -ENODEV || error == -EINVAL))
        SAY(cause, WARN_CPU_OFFLINE, event->cpu);
    else
        say_errno(cause, error);
}

void cause_no_room(char *cause, enum event_class class)
{
    if (class == EVENT_BREAKPOINT) {
        SAY(cause, WARN_NO_DEBUG_REGISTER);
        return;
    }
    char watchdog[8];
    file_read_text(watchdog, sizeof watchdog, "/proc/sys/kernel/nmi_watchdog");
    SAY(cause, WARN_NO_COUNTER_LEFT,
        watchdog[0] == '1' ? ", or free one with 'sysctl kernel.nmi_watchdog=0'" : "");
}
