#include "parsing.h"

#include "events/sysfs.h"

TEST(terms_go_where_the_format_files_say)
{
    use_machine("intel");
    const struct event *event = assert_encodes("cpu/event=0xa8,umask=1,inv,cmask=1/", 4, 0x18001a8);
    assert_int_equal(event->class, EVENT_HARDWARE);
    event = assert_encodes("cpu/config=0x1b7,offcore_rsp=0xffffffffffffffff,second=3/", 4, 0x1b7);
    assert_int_equal(event->encodings[0].config1, UINT64_MAX);
    assert_int_equal(event->encodings[0].config2, 0x30);
    assert_encodes("cpu/r1a8/", 4, 0x1a8);
    assert_int_equal(list.core_pmu_count, 1);
    assert_false(list.user_read_bit);
}

TEST(a_field_may_be_split_over_bit_ranges)
{
    use_machine("amd");
    assert_encodes("cpu/event=0x28f,umask=0x03/", 4, 0x20000038f);
    assert_error("cpu/event=0x1000/", EVENT_ERROR_VALUE_TOO_WIDE, "12-bit");
}

TEST(aliases_expand_and_terms_override_them)
{
    use_machine("intel");
    assert_int_equal(assert_encodes("cpu/mem-loads/", 4, 0x1cd)->encodings[0].config1, 3);
    assert_int_equal(assert_encodes("cpu/ldlat=8,mem-loads/", 4, 0x1cd)->encodings[0].config1, 8);
    assert_encodes("cpu/needs-mask,umask=2/", 4, 0x211);
    assert_encodes("mem-loads", 4, 0x1cd);
    assert_int_equal(assert_encodes("aperf", 4010, 1)->class, EVENT_OTHER);
    assert_note_has(parse("topdown-total-slots"), "scale", "2");
    assert_error("power/energy-pkg.unit/", EVENT_ERROR_UNKNOWN_TERM, "energy-pkg.unit");
}

TEST(only_an_unchanged_alias_keeps_its_generic_name)
{
    use_machine("intel");
    assert_string_equal(assert_encodes("cpu/cpu-cycles,name=c/", 4, 0x3c)->generic, "cycles");
    assert_string_equal(parse("cpu/cpu-cycles,cmask=1/")->generic, "");
}

TEST(name_relabels)
{
    use_machine("intel");
    assert_string_equal(parse("cpu/event=1,name=mine/u")->name, "mine");
    assert_string_equal(parse("cpu/name='a.b:c=1',event=1/")->name, "a.b:c=1");
}

TEST(hybrid_cpus_count_on_each_kind_of_core)
{
    use_machine("intel-hybrid");
    const struct event *events = parse("instructions,LLC-load-misses,r1a8,cpu/event=0x3c/,mem-stores,cs");
    assert_int_equal(list.core_pmu_count, 2);
    static const uint64_t expected[][4] = {
        {PERF_TYPE_HARDWARE, 0x400000001, PERF_TYPE_HARDWARE, 0xa00000001},
        {PERF_TYPE_HW_CACHE, 0x400010002, PERF_TYPE_HW_CACHE, 0xa00010002},
        {4, 0x1a8, 10, 0x1a8},
        {4, 0x3c, 10, 0x3c},
        {4, 0x2cd, 10, 0x6d0},
    };
    for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
        assert_int_equal(events[i].encoding_count, 2);
        assert_encoding(&events[i].encodings[0], (uint32_t)expected[i][0], expected[i][1]);
        assert_encoding(&events[i].encodings[1], (uint32_t)expected[i][2], expected[i][3]);
        assert_int_equal(events[i].encodings[1].core_pmu, 1);
        assert_string_equal(events[i].note, "");
    }
    assert_string_equal(events[1].generic, "LLC-load-misses");
    assert_int_equal(events[5].encoding_count, 1);
}

TEST(an_event_of_one_kind_of_core_says_so)
{
    use_machine("intel-hybrid");
    const struct event *event = assert_encodes("cpu_atom/instructions/", PERF_TYPE_HARDWARE, 0xa00000001);
    assert_int_equal(event->encodings[0].core_pmu, 1);
    assert_note_has(event, "cores", "cpu_atom");
    assert_string_equal(event->generic, "");
    assert_note_has(assert_encodes("slots", 4, 0x400), "cores", "cpu_core");
}

TEST(a_core_pmu_lists_its_cpus)
{
    use_machine("intel-hybrid");
    struct pmu pmu;
    cpu_set_t cpus = {0};
    assert_true(pmu_find("cpu_atom", &pmu) && pmu_cpus(&pmu, &cpus));
    assert_int_equal(CPU_COUNT(&cpus), 4);
    assert_true(CPU_ISSET(3, &cpus) && CPU_ISSET(6, &cpus));
}

TEST(arm_needs_the_user_read_bit_but_parsing_leaves_it_clear)
{
    use_machine("arm-big-little");
    const struct event *event = parse("inst_retired");
    assert_true(list.user_read_bit);
    assert_encoding(&event->encodings[0], 8, 8);
    assert_encoding(&event->encodings[1], 9, 8);
    assert_int_equal(event->encodings[0].config1, 0);
    assert_int_equal(assert_encodes("armv8_pmuv3/event=0x11,long/", 9, 0x11)->encodings[0].config1, 1);
}

TEST(another_machines_pmu_is_lacking_not_misspelt)
{
    use_machine("amd");
    assert_lacking(parse("cpu_core/event=0x3c/"), WARN_NO_SUCH_PMU);
    assert_lacking(parse("uncore_imc_0/cas_count_read/"), WARN_NO_SUCH_PMU);
    use_machine("virtual");
    assert_lacking(parse("cpu/event=0x3c,name=mine/u"), WARN_NO_PMU);
    assert_string_equal(list.events[0].name, "mine");
    assert_error("cpu/event=zz/", EVENT_ERROR_BAD_VALUE, "'zz'");
}

TEST(without_tracefs_a_tracepoint_is_lacking_but_a_typo_is_still_wrong)
{
    use_machine("virtual");
    assert_lacking(parse("sched:sched_switch"), WARN_TRACEFS_NOT_MOUNTED);
    assert_error("cycels:u", EVENT_ERROR_UNKNOWN_NAME, "'cycles'");
    assert_error("cycels:x", EVENT_ERROR_UNKNOWN_NAME, "'cycles'");
}

TEST(a_root_without_pmus_leaves_sys_in_use)
{
    use_machine("amd");
    assert_string_equal(sysfs_root("bus/event_source/devices"), machine_root);
    assert_string_equal(sysfs_root("kernel/tracing"), "/sys");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(terms_go_where_the_format_files_say),
        cmocka_unit_test(a_field_may_be_split_over_bit_ranges),
        cmocka_unit_test(aliases_expand_and_terms_override_them),
        cmocka_unit_test(only_an_unchanged_alias_keeps_its_generic_name),
        cmocka_unit_test(name_relabels),
        cmocka_unit_test(hybrid_cpus_count_on_each_kind_of_core),
        cmocka_unit_test(an_event_of_one_kind_of_core_says_so),
        cmocka_unit_test(a_core_pmu_lists_its_cpus),
        cmocka_unit_test(arm_needs_the_user_read_bit_but_parsing_leaves_it_clear),
        cmocka_unit_test(another_machines_pmu_is_lacking_not_misspelt),
        cmocka_unit_test(without_tracefs_a_tracepoint_is_lacking_but_a_typo_is_still_wrong),
        cmocka_unit_test(a_root_without_pmus_leaves_sys_in_use),
    };
    return cmocka_run_group_tests(tests, NULL, use_this_machine);
}
