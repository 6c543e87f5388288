#include "events/cause.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "base/file.h"
#include "base/text.h"

void event_add_note(struct event *event, const char *format, ...)
{
    char note[EVENT_NOTE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);

    size_t used = strlen(event->note);
    if (!strstr(event->note, note))
        snprintf(event->note + used, sizeof event->note - used, "%s%s", used ? "; " : "", note);
}

void event_set_unavailable(struct event *event, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(event->note, sizeof event->note, format, arguments);
    va_end(arguments);
    event->source = EVENT_UNAVAILABLE;
}

void cause_note_missing_cores(struct event *event, const struct core_pmus *cores)
{
    if (event->class != EVENT_HARDWARE || !event->encoding_count || event->encoding_count >= cores->count)
        return;
    char names[EVENT_MAX_CORE_PMUS * (PMU_NAME_SIZE + sizeof " and ")];
    size_t used = 0;
    for (uint32_t i = 0; i < event->encoding_count; i++)
        used += (size_t)snprintf(names + used, sizeof names - used, "%s%s", i ? " and " : "",
                                 cores->pmus[event->encodings[i].core_pmu].name);
    event_add_note(event, "counts only on the %s cores; keep the program on them with taskset", names);
    event->generic[0] = '\0';
}

static void say(char *cause, const char *text)
{
    text_copy(cause, EVENT_NOTE_SIZE, text);
}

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
    if (under_hypervisor())
        say(cause, "this virtual machine exposes no hardware counters; enable its virtual PMU or use bare "
                   "metal; " CAUSE_SEE_LIST);
    else
        say(cause, "the kernel found no hardware counters; in a virtual machine, enable the virtual "
                   "PMU; " CAUSE_SEE_LIST);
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
    char status[4096];
    file_read_text(status, sizeof status, "/proc/self/status");
    return strstr(status, "Seccomp:\t2") != NULL;
}

bool cause_is_denial(int error)
{
    return error == -EACCES || error == -EPERM;
}

static void say_errno(char *cause, int error)
{
    snprintf(cause, EVENT_NOTE_SIZE, "perf_event_open failed (%s); %s", file_error_text(error),
             error == -EMFILE ? "raise the limit with 'ulimit -n'" : CAUSE_SEE_LIST);
}

void cause_perf_refused(char *cause, const struct event *event, int error)
{
    unsigned level = paranoid_level();
    if (error == -EACCES && level > 2)
        snprintf(cause, EVENT_NOTE_SIZE, "perf_event_paranoid=%u forbids perf events; " CAUSE_LOWER_PARANOID,
                 level, event->has_target && event->pid == -1 ? 0 : 1);
    else if ((cause_is_denial(error) || error == -ENOSYS) && under_seccomp())
        say(cause, "a seccomp filter blocks perf_event_open; allow that call (in Docker: --cap-add PERFMON, "
                   "or SYS_ADMIN before version 23)");
    else if (cause_is_denial(error))
        say(cause, "a security policy forbids perf events; allow them in SELinux or the sandbox");
    else if (error == -ENOSYS || error == -ENODEV || error == -ENOENT)
        say(cause, "this kernel or sandbox has no perf events; use a Linux kernel with CONFIG_PERF_EVENTS");
    else
        say_errno(cause, error);
}

void cause_kernel_mode_refused(char *cause)
{
    unsigned level = paranoid_level();
    if (level > 1)
        snprintf(cause, EVENT_NOTE_SIZE, "perf_event_paranoid=%u hides kernel mode; " CAUSE_LOWER_PARANOID,
                 level, 1);
    else
        say(cause, "a security policy hides kernel mode; run with CAP_PERFMON");
}

struct type_search {
    uint32_t type;
    bool system_wide;
};

static void check_system_wide(void *context, const struct pmu *pmu)
{
    struct type_search *search = context;
    if (pmu->type == search->type)
        search->system_wide = pmu_has(pmu, ".", "cpumask");
}

bool cause_is_system_wide(uint32_t type)
{
    struct type_search search = {.type = type};
    if (type >= PERF_TYPE_MAX)
        pmu_each(check_system_wide, &search);
    return search.system_wide;
}

static void say_rejected(char *cause, const struct event *event)
{
    if (event->class == EVENT_HARDWARE)
        say(cause, "this CPU has no such event, or cannot count it alone; " CAUSE_SEE_LIST);
    else if (event->class == EVENT_BREAKPOINT)
        say(cause, "this machine rejects the breakpoint; align the address to the length, and on x86 use rw "
                   "in place of r");
    else if (event->class == EVENT_OTHER && event->modes_chosen)
        say(cause, "its PMU rejects the event or cannot tell modes apart; try without the modifier");
    else
        say(cause, "this kernel cannot count it for a thread; " CAUSE_SEE_LIST);
}

void cause_open_failed(char *cause, const struct event *event, int error)
{
    if (cause_is_denial(error) && !event->exclude_kernel && paranoid_level() > 1)
        cause_kernel_mode_refused(cause);
    else if (cause_is_denial(error))
        say(cause, "the kernel reserves it for privileged users; run as root or with CAP_PERFMON");
    else if (error == -ENOSPC)
        cause_no_room(cause, event->class);
    else if (error == -EBUSY)
        say(cause, "another program has exclusive use of the PMU; stop that profiler");
    else if (error == -ENOENT || error == -EINVAL || error == -EOPNOTSUPP || error == -ENODEV)
        say_rejected(cause, event);
    else
        say_errno(cause, error);
}

void cause_target_refused(char *cause, const struct event *event, int error)
{
    if (cause_is_denial(error) && event->pid == -1)
        say(cause, "pid -1 counts every process on the CPU, which this user may not do; run 'sysctl "
                   "kernel.perf_event_paranoid=0' as root, or run with CAP_PERFMON");
    else if (cause_is_denial(error) && event->pid > 0)
        snprintf(cause, EVENT_NOTE_SIZE,
                 "this user may not watch process %d; run as its owner, or with CAP_PERFMON", event->pid);
    else if (error == -ESRCH)
        snprintf(cause, EVENT_NOTE_SIZE, "process %d has ended; give the pid of one that runs", event->pid);
    else if (event->cpu >= 0 && (error == -ENODEV || error == -EINVAL))
        snprintf(cause, EVENT_NOTE_SIZE, "CPU %d is offline; choose one that 'lscpu' shows online",
                 event->cpu);
    else
        say_errno(cause, error);
}

void cause_no_room(char *cause, enum event_class class)
{
    if (class == EVENT_BREAKPOINT) {
        say(cause, "no debug register is left for it; stop the debugger or profiler that holds them");
        return;
    }
    char watchdog[8];
    file_read_text(watchdog, sizeof watchdog, "/proc/sys/kernel/nmi_watchdog");
    snprintf(cause, EVENT_NOTE_SIZE, "no hardware counter is left for it, even alone; stop other profilers%s",
             watchdog[0] == '1' ? ", or free one with 'sysctl kernel.nmi_watchdog=0'" : "");
}
