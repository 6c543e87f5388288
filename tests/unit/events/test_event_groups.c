/* Written and packed groups, against a model of the kernel. */
#include "kernel.h"

#include "events/groups/groups.h"

#define SIX_BREAKPOINTS "mem:8,mem:16,mem:24,mem:32,mem:40,mem:48"

static void use_counters(const char *machine, unsigned counters, unsigned free_counters)
{
    use_machine(machine);
    kernel = (struct kernel){.counters = counters, .free_counters = free_counters};
}

static enum event_error_kind try_resolve(const char *events, const char *groups, bool holds)
{
    int lowest_free_fd = dup(0);
    close(lowest_free_fd);
    event_list_init(&list);
    enum event_error_kind kind = groups_resolve(
        &list, &(struct written_events){.events = events, .groups = groups, .unknown_is_for_device = holds},
        &error);
    assert_int_equal(fcntl(lowest_free_fd, F_GETFD), -1);
    return kind;
}

static void append_names(char *out, size_t size, uint32_t group_bit)
{
    const char *separator = "";
    for (uint32_t i = 0; i < list.count; i++) {
        const struct event *event = &list.events[i];
        if (event->source != EVENT_UNAVAILABLE && (group_bit ? event->groups & group_bit : !event->groups)) {
            snprintf(out + strlen(out), size - strlen(out), "%s%s", separator, event->name);
            separator = ",";
        }
    }
}

/* `expected` has what stays on, then each group after a '|'. */
static void assert_layout(const char *expected)
{
    char layout[2048] = "";
    append_names(layout, sizeof layout, 0);
    for (uint32_t group = 0; group < list.group_count; group++) {
        snprintf(layout + strlen(layout), sizeof layout - strlen(layout), "|");
        append_names(layout, sizeof layout, 1U << group);
    }
    assert_string_equal(layout, expected);
    for (uint32_t i = 0; i < list.count; i++)
        assert_int_equal((uint64_t)list.events[i].groups >> list.group_count, 0);
}

static void assert_resolves(const char *events, const char *groups, const char *expected)
{
    if (try_resolve(events, groups, false))
        fail_msg("%s", error.message);
    assert_layout(expected);
}

static void assert_refused(const char *events, const char *groups, enum event_error_kind kind,
                           const char *part)
{
    assert_int_equal(try_resolve(events, groups, false), kind);
    assert_contains(error.message, part);
}

static const char *numbered(const char *prefix, char separator, int count)
{
    static char text[1024];
    size_t length = 0;
    for (int i = 1; i <= count; i++)
        length += (size_t)snprintf(text + length, sizeof text - length, "%s%d%c", prefix, i, separator);
    text[length - 1] = '\0';
    return text;
}

TEST(what_fits_does_not_rotate)
{
    use_counters("intel", 2, 2);
    assert_resolves("r1,cs,r2,mem:8", NULL, "r1,cs,r2,mem:8");
}

TEST(a_group_must_run_and_not_only_open)
{
    use_counters("intel", 3, 2);
    assert_resolves("r1,cs,r2,r3,r4,r5", NULL, "cs|r1,r2|r3,r4|r5");
    assert_refused(NULL, "r1,r2,r3;r4", EVENT_ERROR_NO_FIT, "-g r1,r2 -g r3");
}

TEST(a_fixed_counter_is_found_in_a_full_group)
{
    use_counters("intel", 2, 2);
    kernel.fixed_cycles = true;
    assert_resolves("r1,r2,r3,r4,cycles", NULL, "|r1,r2,cycles|r3,r4");
}

TEST(the_two_events_of_a_ratio_stay_together)
{
    use_counters("intel", 3, 3);
    assert_resolves("r1,branches,LLC-loads,r2,branch-misses,LLC-load-misses", NULL,
                    "|r1,branches,branch-misses|LLC-loads,r2,LLC-load-misses");
}

TEST(a_ratio_needs_the_same_modifier)
{
    use_counters("intel", 2, 2);
    assert_resolves("cycles:k,cycles:u,instructions:u,instructions:k", NULL,
                    "|cycles:u,instructions:u|cycles:k,instructions:k");
}

TEST(a_shared_denominator_goes_with_each_numerator)
{
    use_counters("intel", 2, 2);
    assert_resolves("cycles,instructions,stalled-cycles-backend,r1", NULL,
                    "|cycles,instructions|cycles,stalled-cycles-backend|r1");
    assert_resolves("cycles,instructions,stalled-cycles-backend", NULL,
                    "cycles|instructions|stalled-cycles-backend");
}

TEST(one_counter_parts_a_ratio)
{
    use_counters("intel", 1, 1);
    assert_resolves("cycles,instructions", NULL, "|cycles|instructions");
}

TEST(the_class_that_fits_stays_on)
{
    use_counters("intel", 2, 2);
    assert_resolves("r1,r2," SIX_BREAKPOINTS, NULL, "r1,r2|mem:8,mem:16,mem:24,mem:32|mem:40,mem:48");
    assert_resolves("r1,r2,r3,mem:8", NULL, "mem:8|r1,r2|r3");
    assert_resolves("r1,r2,r3," SIX_BREAKPOINTS, NULL, "|r1,r2,mem:8,mem:16,mem:24,mem:32|r3,mem:40,mem:48");
}

TEST(an_event_that_cannot_run_alone_is_unavailable)
{
    use_counters("intel", 2, 2);
    kernel.pinned_away = 9;
    assert_resolves("r1,r9,r2", NULL, "r1,r2");
    assert_lacking(&list.events[1], WARN_NO_COUNTER_LEFT);
    assert_resolves(NULL, "r1;r9;r2,r9", "|r1|r2");
    assert_lacking(&list.events[1], WARN_NO_COUNTER_LEFT);
}

TEST(each_kind_of_core_has_its_own_counters)
{
    use_counters("intel-hybrid", 2, 2);
    assert_resolves("r1,cpu_core/event=1/,cpu_atom/event=1/,r2", NULL,
                    "|r1,cpu_core/event=1/,cpu_atom/event=1/|r2");
}

TEST(a_group_runs_on_its_kind_of_core_and_the_affinity_comes_back)
{
    cpu_set_t before;
    cpu_set_t after;
    sched_getaffinity(0, sizeof before, &before);
    if (!CPU_ISSET(0, &before) || CPU_COUNT(&before) < 2)
        SKIP("needs CPU 0 and another");
    use_counters("intel-hybrid", 2, 2);
    assert_resolves("cpu_core/event=1/", NULL, "cpu_core/event=1/");
    assert_true(kernel.runs_on_one_cpu > 0);
    sched_getaffinity(0, sizeof after, &after);
    assert_true(CPU_EQUAL(&before, &after));
}

TEST(written_groups_rotate_though_all_would_fit)
{
    use_counters("intel", 6, 6);
    assert_resolves(NULL, "r1; cs ,faults;r1,faults", "|r1|cs,faults|r1,faults");
    assert_int_equal(list.count, 3);
}

TEST(an_event_that_stays_on_still_keeps_its_groups_turning)
{
    use_counters("intel", 6, 6);
    assert_resolves("cs", "cs;faults", "cs||faults");
    assert_resolves(NULL, "cs;cs,faults", "cs||faults");
    assert_resolves(NULL, "cs;cs", "cs||");
}

TEST(a_group_with_nothing_to_count_drops_out)
{
    use_counters("virtual", 0, 0);
    assert_resolves(NULL, "cycles;cs,instructions;time;faults", "|cs|faults");
    assert_int_equal(list.count, 4);
    assert_int_equal(list.written_group_count, 4);
    assert_int_equal(groups_written_members(&list, 1).words[0], 0x6);
    assert_resolves(NULL, "cycles;cs", "cs");
}

TEST(names_that_are_not_the_cpus_are_held_with_their_groups)
{
    use_counters("intel", 2, 2);
    assert_int_equal(try_resolve(NULL, "SQ_WAVES,TCC_HIT[0],SQ_WAVES;cs;sm__cycles_elapsed.avg,faults", true),
                     EVENT_OK);
    assert_layout("|cs|faults");
    static const uint32_t held[] = {0, 1, 3};
    for (size_t i = 0; i < ARRAY_SIZE(held); i++) {
        assert_true(list.events[held[i]].for_device);
        assert_noted(&list.events[held[i]], WARN_EVENT_NOT_TAKEN);
    }
    assert_int_equal(groups_written_members(&list, 0).words[0], 0x3);
    assert_int_equal(try_resolve("cycels", NULL, true), EVENT_OK);
    assert_lacking(&list.events[0], WARN_EVENT_NOT_TAKEN);
    assert_note_has(&list.events[0], "nearest", "cycles");
    assert_refused(NULL, "cycels;cs", EVENT_ERROR_UNKNOWN_NAME, "cycels");
}

TEST(the_events_that_stay_on_take_room_from_every_group)
{
    use_counters("intel", 3, 3);
    assert_resolves("r1", "r2,r3;r1,r4,r5", "r1|r2,r3|r4,r5");
    assert_refused("r1", "cs;r2,r3,r4", EVENT_ERROR_NO_FIT,
                   "group 2 does not fit the hardware counters; split it: -g r2,r3 -g r4");
    assert_refused("r1,r2,r3", "cs;r4", EVENT_ERROR_NO_FIT, "leave no room in the hardware counters for r4");
    assert_refused("r1,r2,r3,r4", "cs;faults", EVENT_ERROR_NO_FIT,
                   "the -e events stay on, and they do not fit");
    assert_refused("mem:8,mem:16,mem:24", "mem:32,mem:40", EVENT_ERROR_NO_FIT, "-g mem:32 -g mem:40");
}

TEST(a_split_keeps_ratios_and_spellings)
{
    use_counters("intel", 2, 2);
    assert_refused(NULL, "cycles, cpu/event=1,name=a$/ ,cs:device=1,instructions,cs:device=2",
                   EVENT_ERROR_NO_FIT,
                   ": -g cycles,cs:device=1,instructions,cs:device=2 -g cpu/event=1,name=a\\$/");
}

TEST(a_split_too_long_to_print_is_not_cut_short)
{
    use_counters("intel", 20, 20);
    assert_refused(NULL, numbered("r0000000000000", ',', 50), EVENT_ERROR_NO_FIT, "split it in 3");
}

TEST(there_are_at_most_32_groups)
{
    use_counters("intel", 1, 1);
    assert_int_equal(try_resolve(NULL, numbered("r", ';', 32), false), EVENT_OK);
    assert_int_equal(list.group_count, 32);
    assert_int_equal(list.events[31].groups, 0x80000000);
    assert_refused(NULL, numbered("r", ';', 33), EVENT_ERROR_TOO_MANY_GROUPS, "32");
    assert_refused(numbered("r", ',', 33), NULL, EVENT_ERROR_TOO_MANY_GROUPS, "more than 32 groups");
}

TEST(a_wrong_group_is_an_error)
{
    use_counters("intel", 4, 4);
    assert_refused(NULL, "cs; ;faults", EVENT_ERROR_EMPTY_LIST, "group 2 is empty");
    assert_refused(NULL, "cs;", EVENT_ERROR_EMPTY_LIST, "group 2 is empty");
    assert_refused(NULL, "cpu/event=1,name=a/;cpu/event=2,name=a/", EVENT_ERROR_DUPLICATE, "'a'");
}

TEST(braces_keep_events_together)
{
    use_counters("intel", 2, 2);
    assert_resolves("r1,r2,r3,r4", NULL, "|r1,r2|r3,r4");
    assert_resolves("r1,{r2,r3},r4", NULL, "|r2,r3|r1,r4");
    assert_resolves("{r1,r2},{r1,r3},{cs,r4}", NULL, "cs|r1,r2|r1,r3|r4");
    assert_resolves("{r1,r2,r3}:W", NULL, "|r1,r2|r3");
    assert_noted(&list.events[0], WARN_BRACES_SPLIT);
    assert_refused(NULL, "{r1,r2,r3}:u;cs", EVENT_ERROR_NO_FIT, "-g \\{r1\\}:u,\\{r2\\}:u -g \\{r3\\}:u");
}

TEST(a_pinned_event_stays_on_if_it_leaves_room)
{
    use_counters("intel", 2, 2);
    assert_resolves("r1:D,r2,r3", NULL, "r1:D|r2|r3");
    assert_resolves("{r1,r2}:D,r3", NULL, "|r1,r2|r3");
    assert_resolves("r1:D,r2:D,r3:D", NULL, "|r1:D,r2:D|r3:D");
}

TEST(top_down_events_get_a_leader_that_goes_first)
{
    use_counters("intel-hybrid", 4, 4);
    assert_resolves("cs,r1,topdown-retiring", NULL, "cs,slots,r1,topdown-retiring");
    assert_int_equal(list.events[3].encoding_count, 2);
    assert_resolves("topdown-retiring,r1,cpu_core/slots/", NULL, "cpu_core/slots/,topdown-retiring,r1");
    assert_resolves("cpu_core/event=0,umask=0x81/u", NULL, "slots:u,cpu_core/event=0,umask=0x81/u");
    assert_resolves("cpu_atom/topdown-retiring/", NULL, "cpu_atom/topdown-retiring/");
    assert_resolves(NULL, "r1;topdown-retiring", "|r1|slots,topdown-retiring");
    assert_resolves("r1,r2,r3,r4,topdown-retiring", NULL, "slots|r1,r2,r3|r4,topdown-retiring");
}

TEST(an_alias_or_name_of_another_cpu_is_unavailable)
{
    use_counters("amd", 4, 4);
    assert_resolves("{slots,topdown-retiring},cpu/slots/,cpu/mem-loads,ldlat=30/P,cs", NULL, "cs");
    assert_int_equal(list.count, 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_fits_does_not_rotate),
        cmocka_unit_test(a_group_must_run_and_not_only_open),
        cmocka_unit_test(a_fixed_counter_is_found_in_a_full_group),
        cmocka_unit_test(the_two_events_of_a_ratio_stay_together),
        cmocka_unit_test(a_ratio_needs_the_same_modifier),
        cmocka_unit_test(a_shared_denominator_goes_with_each_numerator),
        cmocka_unit_test(one_counter_parts_a_ratio),
        cmocka_unit_test(the_class_that_fits_stays_on),
        cmocka_unit_test(an_event_that_cannot_run_alone_is_unavailable),
        cmocka_unit_test(each_kind_of_core_has_its_own_counters),
        cmocka_unit_test(a_group_runs_on_its_kind_of_core_and_the_affinity_comes_back),
        cmocka_unit_test(written_groups_rotate_though_all_would_fit),
        cmocka_unit_test(an_event_that_stays_on_still_keeps_its_groups_turning),
        cmocka_unit_test(a_group_with_nothing_to_count_drops_out),
        cmocka_unit_test(names_that_are_not_the_cpus_are_held_with_their_groups),
        cmocka_unit_test(the_events_that_stay_on_take_room_from_every_group),
        cmocka_unit_test(a_split_keeps_ratios_and_spellings),
        cmocka_unit_test(a_split_too_long_to_print_is_not_cut_short),
        cmocka_unit_test(there_are_at_most_32_groups),
        cmocka_unit_test(a_wrong_group_is_an_error),
        cmocka_unit_test(braces_keep_events_together),
        cmocka_unit_test(a_pinned_event_stays_on_if_it_leaves_room),
        cmocka_unit_test(top_down_events_get_a_leader_that_goes_first),
        cmocka_unit_test(an_alias_or_name_of_another_cpu_is_unavailable),
    };
    return cmocka_run_group_tests(tests, NULL, use_this_machine);
}
