/* Proving against a model of the kernel, for the machines and policies that the tests cannot run on.
 * Defining perf.h's functions here keeps the real ones out of the link. */
#include "parsing.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "events/perf.h"
#include "events/prove.h"

#define MAX_FD 1024

static struct kernel {
    int refusal;         /* the errno for every open */
    bool user_mode_only; /* as at perf_event_paranoid=2 */
    bool no_extended_type;
    uint32_t broken_type;   /* a PMU that opens nothing */
    unsigned counters;      /* a larger group does not open */
    unsigned free_counters; /* a larger group opens, but never runs */
    unsigned group_sizes[MAX_FD];
    unsigned runs_on_one_cpu;
} kernel;

struct perf_event_attr perf_attributes(const struct event *event, const struct event_encoding *encoding)
{
    return (struct perf_event_attr){
        .type = encoding->type, .config = encoding->config, .exclude_kernel = event->exclude_kernel};
}

static int check(const struct perf_event_attr *attributes, unsigned group_size)
{
    bool generic = attributes->type == PERF_TYPE_HARDWARE || attributes->type == PERF_TYPE_HW_CACHE;
    uint32_t pmu = generic ? (uint32_t)(attributes->config >> 32) : attributes->type;
    if (kernel.refusal)
        return -kernel.refusal;
    if (kernel.user_mode_only && !attributes->exclude_kernel)
        return -EACCES;
    if (pmu == PERF_TYPE_SOFTWARE || pmu == PERF_TYPE_TRACEPOINT)
        return 0;
    if (pmu == PERF_TYPE_BREAKPOINT)
        return group_size > 4 ? -ENOSPC : 0;
    if (!kernel.counters || (pmu && (pmu == kernel.broken_type || (generic && kernel.no_extended_type))))
        return -ENOENT;
    return group_size > kernel.counters ? -EINVAL : 0;
}

int perf_open(struct perf_event_attr *attributes, pid_t tid __attribute__((unused)), int leader)
{
    int failure = check(attributes, leader < 0 ? 1 : kernel.group_sizes[leader] + 1);
    if (failure)
        return failure;
    int fd = memfd_create("event", MFD_CLOEXEC);
    assert_in_range(fd, 0, MAX_FD - 1);
    kernel.group_sizes[fd] = 0;
    kernel.group_sizes[leader < 0 ? fd : leader]++;
    return fd;
}

/* Enabling a group writes what reading it will give: a count, the time enabled and the time running. */
int ioctl(int fd, unsigned long request, ...)
{
    assert_int_equal(request, PERF_EVENT_IOC_ENABLE);
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    kernel.runs_on_one_cpu += CPU_COUNT(&cpus) == 1;
    uint64_t reading[] = {0, 1000000000, kernel.group_sizes[fd] <= kernel.free_counters ? 1000000000 : 0};
    return pwrite(fd, reading, sizeof reading, 0) == sizeof reading ? 0 : -1;
}

static struct event *prove(const char *machine, const char *text)
{
    use_machine(machine);
    parse(text);
    int lowest_free_fd = dup(0);
    close(lowest_free_fd);
    event_list_prove(&list);

    static struct event_list once;
    memcpy(&once, &list, sizeof once);
    event_list_prove(&list);
    assert_memory_equal(&once, &list, sizeof once);
    assert_int_equal(fcntl(lowest_free_fd, F_GETFD), -1);
    return list.events;
}

TEST(without_kernel_mode_nothing_reads_a_silent_zero)
{
    kernel = (struct kernel){.user_mode_only = true, .counters = 4, .free_counters = 4};
    const struct event *events =
        prove("intel", "task-clock,faults,cycles,cs:u,migrations,sched:sched_switch,faults:k,faults:u");
    for (int i = 0; i < 3; i++) {
        assert_int_equal(events[i].source, EVENT_FROM_PERF);
        assert_modes(&events[i], "u");
    }
    assert_string_equal(events[0].note, "");
    assert_contains(events[1].note, "user mode only");
    assert_string_equal(events[1].note, events[2].note);
    assert_int_equal(events[3].source, EVENT_FROM_USAGE);
    assert_contains(events[3].note, "getrusage");
    for (int i = 4; i < 7; i++)
        assert_int_equal(events[i].source, EVENT_UNAVAILABLE);
    assert_int_equal(events[7].source, EVENT_FROM_PERF);
    assert_string_equal(events[7].note, "");
}

TEST(without_perf_the_kernels_own_figures_stand_in)
{
    static const int refusals[] = {EACCES, EPERM, ENOSYS, ENODEV};
    for (size_t r = 0; r < ARRAY_SIZE(refusals); r++) {
        kernel = (struct kernel){.refusal = refusals[r]};
        const struct event *events =
            prove("intel", "task-clock,faults,major-faults,cs,faults:u,migrations,cycles");
        for (int i = 0; i < 4; i++) {
            assert_int_equal(events[i].source, EVENT_FROM_USAGE);
            assert_modes(&events[i], "ukh");
            assert_string_equal(events[i].note, events[0].note);
        }
        assert_contains(events[0].note, "getrusage or the thread's CPU clock");
        for (int i = 4; i < 7; i++)
            assert_lacking(&events[i], "perf");
    }
}

TEST(a_missing_pmu_is_named_before_a_missing_permission)
{
    kernel = (struct kernel){.user_mode_only = true};
    assert_lacking(prove("virtual", "cycles:k"), "no hardware counters");
    assert_lacking(prove("intel", "power/energy-pkg/"), "never for a thread");
    assert_lacking(prove("intel", "cycles"), "this CPU has no such event");
}

TEST(a_group_must_run_and_not_only_open)
{
    kernel = (struct kernel){.counters = 3, .free_counters = 2};
    const struct event *events = prove("intel", "r1,cs,r2,r3,r4");
    for (int i = 0; i < 3; i++)
        assert_int_equal(events[i].source, EVENT_FROM_PERF);
    assert_lacking(&events[3], "no hardware counter is left");
    assert_lacking(&events[4], "no hardware counter is left");
}

TEST(the_fifth_breakpoint_has_no_register)
{
    kernel = (struct kernel){0};
    const struct event *events = prove("virtual", "mem:8,mem:16,mem:24,mem:32,mem:40");
    assert_int_equal(events[3].source, EVENT_FROM_PERF);
    assert_lacking(&events[4], "no debug register");
}

TEST(each_kind_of_core_has_its_own_counters)
{
    kernel = (struct kernel){.counters = 2, .free_counters = 2};
    const struct event *events =
        prove("intel-hybrid", "cycles,cpu_core/event=1/,cpu_atom/event=1/,instructions");
    for (int i = 0; i < 3; i++)
        assert_int_equal(events[i].source, EVENT_FROM_PERF);
    assert_lacking(&events[3], "no hardware counter is left");
}

TEST(a_group_runs_on_its_kind_of_core_and_the_affinity_comes_back)
{
    cpu_set_t before;
    cpu_set_t after;
    sched_getaffinity(0, sizeof before, &before);
    if (!CPU_ISSET(0, &before) || CPU_COUNT(&before) < 2)
        SKIP("needs CPU 0 and another");
    kernel = (struct kernel){.counters = 2, .free_counters = 2};
    prove("intel-hybrid", "cpu_core/event=1/");
    assert_true(kernel.runs_on_one_cpu > 0);
    sched_getaffinity(0, sizeof after, &after);
    assert_true(CPU_EQUAL(&before, &after));
}

TEST(an_event_keeps_the_cores_that_have_it)
{
    kernel = (struct kernel){.counters = 4, .free_counters = 4, .broken_type = 4};
    const struct event *event = prove("intel-hybrid", "cycles");
    assert_int_equal(event->encoding_count, 1);
    assert_int_equal(event->encodings[0].core_pmu, 1);
    assert_contains(event->note, "only on the cpu_atom cores");
}

TEST(an_older_arm_kernel_gets_each_pmus_own_code)
{
    kernel = (struct kernel){.counters = 6, .free_counters = 6, .no_extended_type = true};
    const struct event *events = prove("arm-big-little", "cycles,stalled-cycles-backend,ref-cycles");
    assert_encoding(&events[0].encodings[0], 8, 0x11);
    assert_encoding(&events[0].encodings[1], 9, 0x11);
    assert_int_equal(events[0].encodings[1].core_pmu, 1);
    assert_string_equal(events[0].generic, "cycles");
    assert_encoding(&events[1].encodings[0], 9, 0x24);
    assert_contains(events[1].note, "only on the armv8_pmuv3_1 cores");
    assert_lacking(&events[2], "no such event");
}

TEST(the_default_has_only_what_counts)
{
    use_machine("intel");
    kernel = (struct kernel){.counters = 4, .free_counters = 4};
    event_list_init(&list);
    event_list_default(&list);
    assert_int_equal(list.count, 6);

    kernel = (struct kernel){.refusal = EPERM};
    event_list_init(&list);
    event_list_default(&list);
    assert_int_equal(list.count, 3);
    assert_string_equal(list.events[2].name, "context-switches");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_kernel_mode_nothing_reads_a_silent_zero),
        cmocka_unit_test(without_perf_the_kernels_own_figures_stand_in),
        cmocka_unit_test(a_missing_pmu_is_named_before_a_missing_permission),
        cmocka_unit_test(a_group_must_run_and_not_only_open),
        cmocka_unit_test(the_fifth_breakpoint_has_no_register),
        cmocka_unit_test(each_kind_of_core_has_its_own_counters),
        cmocka_unit_test(a_group_runs_on_its_kind_of_core_and_the_affinity_comes_back),
        cmocka_unit_test(an_event_keeps_the_cores_that_have_it),
        cmocka_unit_test(an_older_arm_kernel_gets_each_pmus_own_code),
        cmocka_unit_test(the_default_has_only_what_counts),
    };
    return cmocka_run_group_tests(tests, NULL, use_this_machine);
}
