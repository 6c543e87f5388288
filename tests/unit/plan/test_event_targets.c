/* Work and phase events, their targets and their share of the counters, against a model of the kernel. */
#include "events/kernel.h"

#include "events/counters/availability.h"
#include "plan/plan.h"

static struct plan plan;
static char cause[2048];

static void use_counters(const char *machine, unsigned counters)
{
    use_machine(machine);
    kernel = (struct kernel){.counters = counters, .free_counters = counters};
}

static bool try_resolve(struct plan_settings settings)
{
    memset(&plan, 0, sizeof plan);
    return plan_resolve(&plan, &settings, cause, sizeof cause);
}

/* `expected` has each name, then '+' if phases count it too or '!' if they alone do, then its groups' bits.
 */
static void assert_resolves(struct plan_settings settings, const char *expected)
{
    if (!try_resolve(settings))
        fail_msg("%s", cause);
    char layout[1024] = "";
    for (uint32_t i = 0; i < plan.events.count; i++) {
        size_t used = strlen(layout);
        snprintf(layout + used, sizeof layout - used, "%s%s%s%s%.0u", i ? " " : "",
                 plan.events.events[i].name,
                 plan.events.events[i].phases_only  ? "!"
                 : plan.events.events[i].for_phases ? "+"
                                                    : "",
                 plan.events.events[i].groups ? "@" : "", plan.events.events[i].groups);
    }
    assert_string_equal(layout, expected);
}

static void assert_refused(struct plan_settings settings, const char *part)
{
    assert_false(try_resolve(settings));
    assert_contains(cause, part);
}

#define SETTINGS(...) ((struct plan_settings){__VA_ARGS__})

TEST(commas_between_slashes_are_not_fields)
{
    use_counters("intel", 4);
    assert_resolves(SETTINGS(.work_events = "cpu/event=1,umask=2/,0,0; mem:8/4:w , 0 , -1"),
                    "cpu/event=1,umask=2/ mem:8/4:w");
    assert_true(plan.events.events[0].has_target);
    assert_false(plan.events.events[1].has_target);
}

TEST(a_target_is_in_the_name_only_to_tell_events_apart)
{
    use_counters("intel", 4);
    assert_resolves(SETTINGS(.listed_events = "cs", .work_events = "cs,0,0;faults,0,0;r1,0,0;r1,-1,0"),
                    "cs cs,0,0 faults r1,0,0 r1,-1,0");
    assert_resolves(SETTINGS(.work_events = "cs,0,0", .phase_events = "cs,0,0"), "cs+");
    assert_resolves(SETTINGS(.work_events = "cs,0,0;cs,0,0"), "cs");
}

TEST(a_target_is_proven_as_given_and_allows_no_shortcut)
{
    use_counters("intel", 4);
    assert_resolves(SETTINGS(.work_events = "page-faults,-1,0"), "page-faults");
    assert_int_equal(kernel.last_pid, -1);
    assert_int_equal(kernel.last_cpu, 0);
    assert_int_equal(plan.events.events[0].source, EVENT_FROM_PERF);
    assert_int_equal(plan.events.events[0].class, EVENT_OTHER);
    assert_int_equal(plan.events.events[0].usage, USAGE_NONE);
}

TEST(a_refused_target_says_why)
{
    use_counters("intel", 4);
    kernel.target_refusal = EACCES;
    assert_true(try_resolve(SETTINGS(.work_events = "faults,-1,0;cs,1,-1")));
    assert_lacking(&plan.events.events[0], WARN_WHOLE_CPU_DENIED);
    assert_lacking(&plan.events.events[1], WARN_PROCESS_DENIED);
    assert_note_has(&plan.events.events[1], "pid", "1");
    kernel.target_refusal = ENODEV;
    assert_true(try_resolve(SETTINGS(.work_events = "faults,0,0")));
    assert_lacking(&plan.events.events[0], WARN_CPU_OFFLINE);
}

TEST(switches_on_a_target_are_unavailable_without_kernel_mode)
{
    use_counters("intel", 4);
    kernel.user_mode_only = true;
    assert_true(try_resolve(SETTINGS(.work_events = "cs,0,0;faults,0,0")));
    assert_int_equal(plan.events.events[0].source, EVENT_UNAVAILABLE);
    assert_noted(&plan.events.events[1], WARN_USER_MODE_ONLY);
}

static const struct event *prove_on_cpu(const char *name, int32_t cpu)
{
    event_set named;
    event_list_init(&list);
    assert_int_equal(
        event_list_add(&list, name, strlen(name), &(struct event_use){.cpu = cpu}, &named, &error), EVENT_OK);
    event_list_try_open(&list);
    return &list.events[0];
}

TEST(a_cpu_of_a_hybrid_machine_keeps_its_own_encoding)
{
    use_counters("intel-hybrid", 4);
    for (uint32_t core = 0; core < 2; core++) {
        const struct event *event = prove_on_cpu("cycles", (int32_t)core);
        assert_int_equal(event->encoding_count, 1);
        assert_int_equal(event->encodings[0].core_pmu, core);
        assert_string_equal(event->note, "");
    }
    assert_lacking(prove_on_cpu("cpu_atom/event=1/", 0), WARN_CPU_LACKS_PMU);
}

TEST(phase_events_take_counters_from_every_group)
{
    use_counters("intel", 4);
    assert_resolves(SETTINGS(.listed_events = "r1,r2,r3", .phase_events = "r9"), "r1 r2 r3 r9!");
    assert_resolves(SETTINGS(.listed_events = "r1,r2,r3", .phase_events = "r8,r9"), "r1@1 r2@1 r3@2 r8! r9!");
    assert_refused(SETTINGS(.groups = "r1,r2,r3;r4", .phase_events = "r8,r9"), "-g r1,r2 -g r3");
}

TEST(an_event_of_spans_and_phases_stays_on_and_takes_two_counters)
{
    use_counters("intel", 4);
    assert_resolves(SETTINGS(.listed_events = "r1,r2,r3,r4", .phase_events = "r4"), "r1@1 r2@1 r3@2 r4+");
    assert_resolves(SETTINGS(.groups = "r1,r2;r3", .phase_events = "r1"), "r1+ r2@1 r3@2");
    assert_refused(SETTINGS(.listed_events = "r1,r2,r3", .phase_events = "r1,r2"), "for spans to count r3");
}

TEST(phase_events_must_fit_together)
{
    use_counters("intel", 2);
    assert_refused(SETTINGS(.phase_events = "r1,r2,r3"), "phase events do not fit the hardware counters");
    assert_refused(SETTINGS(.phase_events = "mem:8,mem:16,mem:24,mem:32,mem:40"), "debug registers");
}

TEST(default_events_give_way_to_phase_events)
{
    use_counters("intel", 3);
    assert_resolves(SETTINGS(.phase_events = "instructions,r1,page-faults"),
                    "task-clock page-faults+ context-switches cpu-migrations cycles instructions! r1!");
}

TEST(a_phase_event_leaves_the_devices_of_spans_alone)
{
    use_counters("intel", 4);
    assert_resolves(SETTINGS(.listed_events = "cs:device=2", .phase_events = "cs"), "cs+");
    assert_int_equal(plan.events.events[0].devices, 4);
    assert_refused(SETTINGS(.phase_events = "cs:device=2"), "leave out :device=");
}

TEST(process_scope_cannot_pack)
{
    use_counters("intel", 2);
    assert_resolves(SETTINGS(.process_scope = "process", .listed_events = "r1,r2"), "r1 r2");
    assert_refused(SETTINGS(.process_scope = "process", .listed_events = "r1,r2,r3"), "need 2");
}

TEST(excluding_the_kernel_spares_modifiers_and_what_happens_only_there)
{
    use_counters("intel", 4);
    kernel.user_mode_only = true;
    assert_true(try_resolve(SETTINGS(.exclude_kernel = "1", .listed_events = "cycles,cs,migrations")));
    assert_modes(&plan.events.events[0], "u");
    assert_string_equal(plan.events.events[0].note, "");
    assert_int_equal(plan.events.events[1].source, EVENT_FROM_USAGE);
    assert_int_equal(plan.events.events[2].source, EVENT_UNAVAILABLE);
    kernel.user_mode_only = false;
    assert_true(
        try_resolve(SETTINGS(.exclude_kernel = "1", .listed_events = "cycles:k,cs", .phase_events = "r1")));
    assert_modes(&plan.events.events[0], "k");
    assert_modes(&plan.events.events[1], "ukh");
    assert_modes(&plan.events.events[2], "u");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(commas_between_slashes_are_not_fields),
        cmocka_unit_test(a_target_is_in_the_name_only_to_tell_events_apart),
        cmocka_unit_test(a_target_is_proven_as_given_and_allows_no_shortcut),
        cmocka_unit_test(a_refused_target_says_why),
        cmocka_unit_test(switches_on_a_target_are_unavailable_without_kernel_mode),
        cmocka_unit_test(a_cpu_of_a_hybrid_machine_keeps_its_own_encoding),
        cmocka_unit_test(phase_events_take_counters_from_every_group),
        cmocka_unit_test(an_event_of_spans_and_phases_stays_on_and_takes_two_counters),
        cmocka_unit_test(phase_events_must_fit_together),
        cmocka_unit_test(default_events_give_way_to_phase_events),
        cmocka_unit_test(a_phase_event_leaves_the_devices_of_spans_alone),
        cmocka_unit_test(process_scope_cannot_pack),
        cmocka_unit_test(excluding_the_kernel_spares_modifiers_and_what_happens_only_there),
    };
    return cmocka_run_group_tests(tests, NULL, use_this_machine);
}
