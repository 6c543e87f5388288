/* Trying to open events one at a time, against a model of the kernel. */
#include "kernel.h"

#include "events/counters/availability.h"
#include "events/groups/groups.h"

static struct event *try_open(const char *machine, const char *text)
{
    use_machine(machine);
    parse(text);
    int lowest_free_fd = dup(0);
    close(lowest_free_fd);
    event_list_try_open(&list);

    static struct event_list once;
    memcpy(&once, &list, sizeof once);
    event_list_try_open(&list);
    assert_memory_equal(&once, &list, sizeof once);
    assert_int_equal(fcntl(lowest_free_fd, F_GETFD), -1);
    return list.events;
}

TEST(without_kernel_mode_nothing_reads_a_silent_zero)
{
    kernel = (struct kernel){.user_mode_only = true, .counters = 4, .free_counters = 4};
    const struct event *events =
        try_open("intel", "task-clock,faults,cycles,cs:u,migrations,sched:sched_switch,faults:k,faults:u");
    for (int i = 0; i < 3; i++) {
        assert_int_equal(events[i].source, EVENT_FROM_PERF);
        assert_modes(&events[i], "u");
    }
    assert_string_equal(events[0].note, "");
    assert_noted(&events[1], WARN_USER_MODE_ONLY);
    assert_noted(&events[2], WARN_USER_MODE_ONLY);
    assert_int_equal(events[3].source, EVENT_FROM_USAGE);
    assert_noted(&events[3], WARN_COUNTED_WITH_GETRUSAGE);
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
            try_open("intel", "task-clock,faults,major-faults,cs,faults:u,migrations,cycles");
        for (int i = 0; i < 4; i++) {
            assert_int_equal(events[i].source, EVENT_FROM_USAGE);
            assert_modes(&events[i], "ukh");
            assert_string_equal(events[i].note, events[0].note);
        }
        assert_noted(&events[0], WARN_COUNTED_WITH_GETRUSAGE);
        for (int i = 4; i < 7; i++)
            assert_int_equal(events[i].source, EVENT_UNAVAILABLE);
    }
}

TEST(a_missing_pmu_is_named_before_a_missing_permission)
{
    kernel = (struct kernel){.user_mode_only = true};
    assert_lacking(try_open("virtual", "cycles:k"), WARN_NO_PMU);
    assert_lacking(try_open("intel", "power/energy-pkg/"), WARN_PMU_IS_SYSTEM_WIDE);
    assert_lacking(try_open("intel", "cycles"), WARN_CPU_LACKS_EVENT);
}

TEST(an_event_keeps_the_cores_that_have_it)
{
    kernel = (struct kernel){.counters = 4, .free_counters = 4, .broken_type = 4};
    const struct event *event = try_open("intel-hybrid", "cycles");
    assert_int_equal(event->encoding_count, 1);
    assert_int_equal(event->encodings[0].core_pmu, 1);
    assert_note_has(event, "cores", "cpu_atom");
}

TEST(an_older_arm_kernel_gets_each_pmus_own_code)
{
    kernel = (struct kernel){.counters = 6, .free_counters = 6, .no_extended_type = true};
    const struct event *events = try_open("arm-big-little", "cycles,stalled-cycles-backend,ref-cycles");
    assert_encoding(&events[0].encodings[0], 8, 0x11);
    assert_encoding(&events[0].encodings[1], 9, 0x11);
    assert_int_equal(events[0].encodings[1].core_pmu, 1);
    assert_string_equal(events[0].generic, "cycles");
    assert_encoding(&events[1].encodings[0], 9, 0x24);
    assert_note_has(&events[1], "cores", "armv8_pmuv3_1");
    assert_lacking(&events[2], WARN_CPU_LACKS_EVENT);
}

TEST(the_default_has_only_what_counts)
{
    use_machine("intel");
    kernel = (struct kernel){.counters = 4, .free_counters = 4};
    event_list_init(&list);
    assert_int_equal(groups_resolve(&list, &(struct written_events){0}, &error), EVENT_OK);
    assert_int_equal(list.count, 6);

    kernel = (struct kernel){.refusal = EPERM};
    event_list_init(&list);
    assert_int_equal(groups_resolve(&list, &(struct written_events){0}, &error), EVENT_OK);
    assert_int_equal(list.count, 3);
    assert_string_equal(list.events[2].name, "context-switches");
}

TEST(the_default_never_rotates)
{
    use_machine("intel");
    kernel = (struct kernel){.counters = 2, .free_counters = 1};
    event_list_init(&list);
    assert_int_equal(groups_resolve(&list, &(struct written_events){0}, &error), EVENT_OK);
    assert_int_equal(list.group_count, 0);
    assert_int_equal(list.count, 5);
    assert_string_equal(list.events[4].name, "cycles");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_kernel_mode_nothing_reads_a_silent_zero),
        cmocka_unit_test(without_perf_the_kernels_own_figures_stand_in),
        cmocka_unit_test(a_missing_pmu_is_named_before_a_missing_permission),
        cmocka_unit_test(an_event_keeps_the_cores_that_have_it),
        cmocka_unit_test(an_older_arm_kernel_gets_each_pmus_own_code),
        cmocka_unit_test(the_default_has_only_what_counts),
        cmocka_unit_test(the_default_never_rotates),
    };
    return cmocka_run_group_tests(tests, NULL, use_this_machine);
}
