/* Checks of perf events and of the clock. The causes are those that a run would give. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "cli/doctor/checks.h"
#include "events/cause.h"
#include "events/counters/availability.h"
#include "events/counters/catalogue.h"
#include "events/counters/group_fit.h"
#include "events/counters/perf.h"
#include "events/names/generic.h"
#include "events/names/parse.h"
#include "probe/counters/user_read.h"

#define TRIALS 16

static struct core_pmus find_cores(void)
{
    struct core_pmus cores;
    core_pmus_find(&cores);
    return cores;
}

static struct event prove(const char *name)
{
    struct core_pmus cores = find_cores();
    struct event event = {0};
    if (!catalogue_try_open(name, &cores, &event))
        event_set_unavailable(&event, WARN_NO_SUCH_EVENT, name);
    return event;
}

/* The highest perf_event_paranoid at which a user may count it. */
static int level_needed(const struct event *event)
{
    if (event->has_target)
        return 0;
    return event->class == EVENT_SCHEDULER || event->class == EVENT_TRACEPOINT ? 1 : 2;
}

static bool level_forbids(int needed)
{
    /* Debian's and Ubuntu's levels above 2 do not yield to CAP_PERFMON. */
    bool is_exempt = machine.has_cap_sys_admin || (machine.has_cap_perfmon && machine.paranoid <= 2);
    return machine.paranoid > needed && (!is_exempt || machine.in_user_namespace);
}

/* A run names only the first obstacle. This names the one that would be met next. */
static void advise_of_level(struct finding *finding, int needed)
{
    if (level_forbids(needed) && !finding_has(finding, "paranoid"))
        finding_advise(finding, WARN_LOWER_PARANOID_TOO, machine.paranoid, needed ? 1 : 0);
}

static void advise_of_tracefs(struct finding *finding)
{
    if (machine.container[0] && warning_is(finding->warning, WARN_TRACEFS_NOT_MOUNTED))
        finding_advise(finding, WARN_MOUNT_TRACEFS_IN_CONTAINER);
    if (!machine.is_root)
        finding_advise(finding, WARN_OPEN_TRACEFS_TO_GROUP);
}

/* Returns whether perf counts the event, perhaps in user mode only. */
static bool is_counted(struct finding *finding, const struct event *event)
{
    if (event->source == EVENT_FROM_PERF)
        return true;
    finding_explain(finding, event->source == EVENT_FROM_USAGE ? STATUS_LIMITED : STATUS_UNAVAILABLE, "%s",
                    event->note);
    if (warning_is(event->note, WARN_NO_PMU) && strcmp(machine.hypervisor, "KVM") == 0)
        finding_advise(finding, WARN_PASS_PMU_TO_GUEST);
    if (warning_is(event->note, WARN_TRACEFS_DENIED) || warning_is(event->note, WARN_TRACEFS_NOT_MOUNTED))
        advise_of_tracefs(finding);
    advise_of_level(finding, level_needed(event));
    if (machine.in_user_namespace && finding_has(finding, "user"))
        finding_advise(finding, WARN_NOT_REAL_ROOT);
    return false;
}

void check_perf(struct finding *finding)
{
    struct event event = prove("task-clock");
    if (!is_counted(finding, &event))
        finding_detail(finding,
                       "getrusage and the thread's CPU clock stand in, with a system call each time");
}

void check_kernel_mode(struct finding *finding)
{
    struct event event = prove("cpu-migrations");
    if (!is_counted(finding, &event) && prove("page-faults").source == EVENT_FROM_PERF)
        finding_detail(finding, "events count user mode only, and context switches come from getrusage");
}

void check_whole_cpu(struct finding *finding)
{
    struct core_pmus cores = find_cores();
    struct event event = {
        .source = EVENT_FROM_PERF, .has_target = true, .pid = -1, .cpu = sched_getcpu(), .encoding_count = 1};
    generic_find("cpu-clock", &event.encodings[0]);
    event_try_open(&event, &cores);
    is_counted(finding, &event);
}

void check_tracepoints(struct finding *finding)
{
    struct event event = prove("sched:sched_switch");
    /* Without tracefs, the name is not even known for one. */
    event.class = EVENT_TRACEPOINT;
    is_counted(finding, &event);
}

void check_breakpoints(struct finding *finding)
{
    static uint64_t watched;
    char name[64];
    snprintf(name, sizeof name, "mem:%p/8:w:u", (void *)&watched);
    struct event event = prove(name);
    is_counted(finding, &event);
}

struct tally {
    unsigned tried;
    unsigned counted;
};

static void tally_event(void *context, const char *name)
{
    struct tally *tally = context;
    tally->tried++;
    tally->counted += prove(name).source == EVENT_FROM_PERF;
}

/* How many copies of the event run as one group. */
static unsigned count_counters(const struct event *event)
{
    struct event_list list = {0};
    struct core_pmus cores = find_cores();
    event_set copies = NO_EVENTS;
    event_list_init(&list);
    for (struct event *copy; (copy = event_list_push(&list));) {
        *copy = *event;
        if (!event_group_fits_alone(&list, event_set_with(copies, list.count - 1), &cores))
            break;
        event_set_add(&copies, list.count - 1);
    }
    event_list_free(&list);
    return event_set_count(copies);
}

void check_hardware(struct finding *finding)
{
    struct event instructions = prove("instructions");
    if (!is_counted(finding, &instructions))
        return;
    struct tally tally = {0};
    generic_each_hardware(tally_event, &tally);
    /* Instructions may have a fixed counter of their own, which no other event can use. */
    struct event ordinary = prove("branch-misses");
    unsigned counters = count_counters(ordinary.source == EVENT_FROM_PERF ? &ordinary : &instructions);
    finding_detail(finding, "%u of %u generic events count, %u at a time%s", tally.counted, tally.tried,
                   counters, instructions.exclude_kernel ? ", in user mode only" : "");
    char cause[EVENT_NOTE_SIZE];
    cause_no_room(cause, EVENT_HARDWARE);
    if (!counters)
        finding_explain(finding, STATUS_UNAVAILABLE, "%s", cause);
}

void check_watchdog(struct finding *finding)
{
    if (!find_cores().count)
        finding_explain(finding, STATUS_ABSENT, "there is no hardware counter for the watchdog to hold");
    else if (machine.nmi_watchdog > 0)
        finding_explain(finding, STATUS_LIMITED, WARN_WATCHDOG_ON);
    else
        finding_detail(finding, "the watchdog is off");
}

/* Returns whether the register could be read, and gives the least times of that and of read(). */
static bool time_reads(const struct event *event, uint64_t *user_ns, uint64_t *kernel_ns)
{
    static struct event_list list;
    event_list_init(&list);
    struct perf_event_attr attributes = perf_attributes(event, &event->encodings[0]);
    attributes.config1 |= list.user_read_bit ? ARM_USER_READ_BIT : 0;
    int fd = perf_open(&attributes, 0, -1);
    perf_page *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
    bool has_read = false;
    *user_ns = *kernel_ns = UINT64_MAX;
    for (int trial = 0; page != MAP_FAILED && trial < TRIALS; trial++) {
        uint64_t count;
        uint64_t start_ns = clock_monotonic_ns();
        if (!user_read(page, &count))
            continue;
        uint64_t middle_ns = clock_monotonic_ns();
        file_read(fd, &count, sizeof count);
        *kernel_ns = min_u64(*kernel_ns, clock_monotonic_ns() - middle_ns);
        *user_ns = min_u64(*user_ns, middle_ns - start_ns);
        has_read = true;
    }
    return has_read;
}

#if defined(__x86_64__)
#define USER_READ "rdpmc"
#define TURNED_OFF WARN_RDPMC_OFF
/* Only root can read the setting. */
#define SETTING_IS_HIDDEN true
#define OFFERS_NONE WARN_RDPMC_NO_COUNTER
#else
#define USER_READ "mrs"
#define TURNED_OFF WARN_MRS_OFF
#define SETTING_IS_HIDDEN false
#define OFFERS_NONE WARN_MRS_NO_COUNTER
#endif

static void explain_turned_off(struct finding *finding)
{
    finding_explain(finding, STATUS_UNAVAILABLE, TURNED_OFF);
    advise_of_level(finding, 2);
}

void check_user_read(struct finding *finding)
{
    uint32_t kinds_of_core = find_cores().count;
    struct event event = prove("instructions");
    bool opens = event.source == EVENT_FROM_PERF;
    uint64_t user_ns = 0;
    uint64_t kernel_ns = 0;
    if (!opens && !kinds_of_core)
        finding_explain(finding, STATUS_ABSENT, "there is no hardware counter to read");
    else if (kinds_of_core > 1)
        finding_explain(finding, STATUS_ABSENT,
                        "with several kinds of core " USER_READ " is not safe, so ergon calls read()");
    else if (opens && time_reads(&event, &user_ns, &kernel_ns) && user_ns <= kernel_ns)
        finding_detail(finding, USER_READ " works");
    else if (user_ns > kernel_ns)
        finding_explain(finding, STATUS_LIMITED, WARN_USER_READ_SLOW, USER_READ);
    else if (machine.user_access == 0 ||
             (opens && SETTING_IS_HIDDEN && machine.user_access == SETTING_UNKNOWN))
        explain_turned_off(finding);
    else if (is_counted(finding, &event))
        finding_explain(finding, STATUS_UNAVAILABLE, OFFERS_NONE);
}

void check_clock(struct finding *finding)
{
    if (clock_counter_is_trustworthy())
        return;
    finding_detail(finding, "CLOCK_MONOTONIC stands in, which makes a span dearer");
    if (!machine.clock_source[0])
        finding_explain(finding, STATUS_LIMITED, WARN_CLOCK_SOURCE_UNKNOWN);
    else
        finding_explain(finding, STATUS_LIMITED, WARN_CLOCK_NOT_TSC, machine.clock_source);
}
