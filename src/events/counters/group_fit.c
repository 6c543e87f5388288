#include "events/counters/group_fit.h"

#include <sys/ioctl.h>

#include "base/file.h"
#include "events/counters/counter_set.h"
#include "events/topdown.h"

/* Long enough for the kernel to rotate another user's counters away, at the slowest timer tick. */
#define PATIENCE_NS 12000000
#define GLANCE_NS 100000
#define MAX_READS 100000

/* Opening checks a group against an empty PMU. Only running shows what the NMI watchdog leaves. */
static bool runs(int leader, uint64_t wait_ns)
{
    if (ioctl(leader, PERF_EVENT_IOC_ENABLE, 0) != 0)
        return false;
    struct {
        uint64_t count, enabled_ns, running_ns;
    } reading = {0};
    for (int i = 0; i < MAX_READS && !reading.running_ns && reading.enabled_ns < wait_ns; i++)
        if (file_read(leader, &reading, sizeof reading) != sizeof reading)
            return false;
    return reading.running_ns > 0;
}

/* Where this process may not use such a core, the group will never have to run there. */
static bool runs_on(int leader, const struct pmu *core, uint64_t wait_ns)
{
    cpu_set_t before;
    cpu_set_t cpus;
    if (!pmu_cpus(core, &cpus) || sched_getaffinity(0, sizeof before, &before) != 0)
        return true;
    /* Stay within the CPUs that the program was given, if any is of this kind. */
    cpu_set_t given;
    CPU_AND(&given, &cpus, &before);
    if (sched_setaffinity(0, sizeof cpus, CPU_COUNT(&given) ? &given : &cpus) != 0)
        return true;
    bool ran = runs(leader, wait_ns);
    sched_setaffinity(0, sizeof before, &before);
    return ran;
}

static const struct event_encoding *encoding_on(const struct event *event, uint32_t core)
{
    for (uint32_t i = 0; i < event->encoding_count; i++)
        if (event->encodings[i].core_pmu == core)
            return &event->encodings[i];
    return NULL;
}

static bool fits_on(const struct event_list *list, const event_set sets[2], const struct core_pmus *cores,
                    uint32_t core, uint64_t wait_ns)
{
    int fds[COUNTER_SET_MAX];
    uint32_t opened = 0;
    bool fits = true;
    bool must_run = false;
    for (uint32_t step = 0; step < 2 * list->count && fits; step++) {
        uint32_t i = step / 2;
        const struct event *event = &list->events[i];
        const struct event_encoding *encoding = encoding_on(event, core);
        if (!event_set_has(&sets[step % 2], i) || !encoding)
            continue;
        fits = opened < ARRAY_SIZE(fds);
        if (!fits)
            break;
        struct perf_event_attr attributes = perf_attributes(event, encoding);
        attributes.disabled = opened == 0;
        attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        int fd = perf_open(&attributes, 0, opened ? fds[0] : -1);
        fds[opened++] = fd;
        fits = fd >= 0;
        must_run = event->class == EVENT_HARDWARE;
    }
    if (fits && must_run)
        fits = cores->count > 1 ? runs_on(fds[0], &cores->pmus[core], wait_ns) : runs(fds[0], wait_ns);
    while (opened)
        file_close(fds[--opened]);
    return fits;
}

static bool fits_everywhere(const struct event_list *list, event_set group, event_set beside,
                            const struct core_pmus *cores, uint64_t wait_ns)
{
    const event_set sets[] = {beside, topdown_with_leaders(list, group)};
    for (uint32_t core = 0; core < max_u64(cores->count, 1); core++)
        if (!fits_on(list, sets, cores, core, wait_ns))
            return false;
    return true;
}

event_set event_phase_set(const struct event_list *list, enum event_class class)
{
    return EVENTS_WHERE(list, event,
                        event->for_phases && event->class == class && event->source == EVENT_FROM_PERF);
}

bool event_group_fits(const struct event_list *list, event_set group, const struct core_pmus *cores,
                      enum fit_wait wait)
{
    uint32_t first = event_set_next(&group, 0);
    event_set phases = first < list->count ? event_phase_set(list, list->events[first].class) : NO_EVENTS;
    return fits_everywhere(list, group, phases, cores, wait == FIT_PATIENTLY ? PATIENCE_NS : GLANCE_NS);
}

bool event_group_fits_alone(const struct event_list *list, event_set group, const struct core_pmus *cores)
{
    return fits_everywhere(list, group, NO_EVENTS, cores, PATIENCE_NS);
}
