#include "events/counters/availability.h"

#include <errno.h>
#include <string.h>

#include "base/file.h"
#include "events/cause.h"
#include "events/counters/counter_set.h"
#include "events/counters/perf.h"
#include "events/names/generic.h"
#include "events/names/terms.h"
#include "events/topdown.h"

static int open_stopped(const struct event *event, const struct event_encoding *encoding, int leader)
{
    struct perf_event_attr attributes = perf_attributes(event, encoding);
    attributes.disabled = 1;
    return event->has_target ? perf_open_on(&attributes, event->pid, event->cpu, leader)
                             : perf_open(&attributes, 0, leader);
}

static int try_open(const struct event *event, const struct event_encoding *encoding)
{
    int leader = -1;
    if (topdown_needs_slots(event, encoding)) {
        leader = open_stopped(
            event, &(struct event_encoding){.type = encoding->type, .config = TOPDOWN_SLOTS_CONFIG}, -1);
        if (leader < 0)
            return leader;
    }
    int fd = open_stopped(event, encoding, leader);
    file_close(fd);
    file_close(leader);
    return fd < 0 ? fd : 0;
}

/* Asks for the least that perf can grant, on the event's target or on this thread. Returns 0, or the error
 * with which it refuses everything there. */
static int try_perf(const struct event *event, bool on_target)
{
    struct event modest = {.exclude_kernel = true,
                           .exclude_hypervisor = true,
                           .has_target = on_target,
                           .pid = event->pid,
                           .cpu = event->cpu};
    return try_open(&modest,
                    &(struct event_encoding){.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_TASK_CLOCK});
}

/* Before Linux 6.6, Arm's driver refuses a generic event that is addressed to one PMU. */
static bool try_arm_alias(const struct event *event, struct event_encoding *encoding,
                          const struct core_pmus *cores)
{
    const char *alias = cores->count > 1 ? generic_arm_alias(encoding) : NULL;
    struct event_encoding native;
    if (!alias || !terms_encode_alias(&cores->pmus[encoding->core_pmu], alias, &native) ||
        try_open(event, &native) != 0)
        return false;
    native.core_pmu = encoding->core_pmu;
    *encoding = native;
    return true;
}

/* Keeps the encodings that open. If none does, changes nothing and returns the first error. */
static int keep_working_encodings(struct event *event, const struct core_pmus *cores)
{
    uint32_t kept = 0;
    int first_error = 0;
    for (uint32_t i = 0; i < event->encoding_count; i++) {
        struct event_encoding encoding = event->encodings[i];
        int error = try_open(event, &encoding);
        if (!error || try_arm_alias(event, &encoding, cores))
            event->encodings[kept++] = encoding;
        else if (!first_error)
            first_error = error;
    }
    if (!kept)
        return first_error;
    if (kept < event->encoding_count) {
        event->encoding_count = kept;
        cause_note_missing_cores(event, cores);
    }
    return 0;
}

/* Scheduler events and tracepoints happen in the kernel: without it they would open, and read 0. */
static bool has_user_part(const struct event *event)
{
    if (event->class == EVENT_OTHER)
        return event->encodings[0].type == PERF_TYPE_SOFTWARE;
    return event->class != EVENT_SCHEDULER && event->class != EVENT_TRACEPOINT;
}

/* Apple's PMU cannot count in guests and must be told so, while some other PMUs refuse to be. */
static int open_with_or_without_guests(struct event *event, const struct core_pmus *cores)
{
    int error = keep_working_encodings(event, cores);
    if (error != -EOPNOTSUPP || event->exclude_guest || event->exclude_host)
        return error;
    event->exclude_guest = true;
    event->exclude_guest = keep_working_encodings(event, cores) == 0;
    return event->exclude_guest ? 0 : error;
}

static int retry_in_user_mode(struct event *event, const struct core_pmus *cores)
{
    event->exclude_kernel = event->exclude_hypervisor = true;
    int error = open_with_or_without_guests(event, cores);
    if (!error && event->class != EVENT_CLOCK) {
        char cause[EVENT_NOTE_SIZE];
        cause_kernel_mode_refused(cause);
        /* A thread takes such an event from getrusage() if it can, and that has both modes. */
        event_add_note(event, WARN_USER_MODE_ONLY, event_can_use_usage(event) ? "may count" : "counts",
                       cause);
    }
    return error;
}

static void settle_failure(struct event *event, const struct core_pmus *cores, int error)
{
    char cause[EVENT_NOTE_SIZE];
    int refusal = try_perf(event, false);
    int target_refusal = event->has_target ? try_perf(event, true) : 0;
    /* What no permission would cure comes first. */
    if (event->class == EVENT_HARDWARE && cores->listed && !cores->count) {
        cause_no_core_pmu(cause);
    } else if (event->pid != -1 && cause_is_system_wide(event->encodings[0].type)) {
        event_set_unavailable(event, WARN_PMU_IS_SYSTEM_WIDE);
        return;
    } else if (refusal) {
        cause_perf_refused(cause, event, refusal);
    } else if (target_refusal) {
        cause_target_refused(cause, event, target_refusal);
    } else {
        cause_open_failed(cause, event, error);
    }

    if (!event_can_use_usage(event)) {
        event_set_unavailable(event, "%s", cause);
        return;
    }
    event->source = EVENT_FROM_USAGE;
    event->exclude_kernel = event->exclude_hypervisor = false;
    event_add_note(event, WARN_COUNTED_WITH_GETRUSAGE, refusal ? " or the thread's CPU clock" : "", cause);
}

/* On a hybrid CPU, only one kind of core's PMU opens on a given CPU. */
static void keep_encoding_for_cpu(struct event *event, const struct core_pmus *cores)
{
    for (uint32_t i = 0; i < event->encoding_count; i++) {
        cpu_set_t cpus;
        if (pmu_cpus(&cores->pmus[event->encodings[i].core_pmu], &cpus) && CPU_ISSET(event->cpu, &cpus)) {
            event->encodings[0] = event->encodings[i];
            event->encoding_count = 1;
            event->note[0] = '\0'; /* about the other cores */
            return;
        }
    }
    event_set_unavailable(event, WARN_CPU_LACKS_PMU, event->cpu);
}

static void settle_by_opening(struct event *event, const struct core_pmus *cores)
{
    int error = open_with_or_without_guests(event, cores);
    if (cause_is_denial(error) && !event->modes_chosen && has_user_part(event))
        error = retry_in_user_mode(event, cores);
    if (error)
        settle_failure(event, cores, error);
}

void event_try_open(struct event *event, const struct core_pmus *cores)
{
    if (event->source == EVENT_FROM_PERF && event->has_target && event->cpu >= 0 &&
        event->class == EVENT_HARDWARE && cores->count > 1)
        keep_encoding_for_cpu(event, cores);
    if (event->source == EVENT_FROM_PERF)
        settle_by_opening(event, cores);
    /* The shortcuts that a class allows hold only for this thread on any CPU. */
    if (event->has_target)
        event->class = EVENT_OTHER;
}

static bool is_like_tracepoint(const struct event *event, const struct event *other)
{
    size_t system = strcspn(event->name, ":") + 1;
    return event->class == EVENT_TRACEPOINT && other->class == EVENT_TRACEPOINT &&
           other->source == EVENT_FROM_PERF && !event->has_target && !event->modes_chosen &&
           !other->modes_chosen && strncmp(event->name, other->name, system) == 0 &&
           strncmp(event->name, "ftrace:", system) != 0;
}

void event_list_try_open(struct event_list *list)
{
    struct core_pmus cores;
    core_pmus_find(&cores);
    /* Closing a tracepoint takes long, so one speaks for its system. Only ftrace's differ in what they allow.
     */
    for (uint32_t i = 0; i < list->count; i++)
        if (!i || !is_like_tracepoint(&list->events[i], &list->events[i - 1]))
            event_try_open(&list->events[i], &cores);
}

void event_list_exclude_kernel(struct event_list *list)
{
    for (uint32_t i = 0; i < list->count; i++) {
        struct event *event = &list->events[i];
        if (event->source == EVENT_FROM_PERF && !event->modes_chosen && event->class != EVENT_CLOCK &&
            has_user_part(event))
            event->exclude_kernel = event->exclude_hypervisor = event->modes_chosen = true;
    }
}
