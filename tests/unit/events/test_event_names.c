#include "parsing.h"

#include <linux/hw_breakpoint.h>

#include "events/names/generic.h"
#include "events/ratio.h"

static int use_intel(void **state __attribute__((unused)))
{
    use_machine("intel");
    return 0;
}

TEST(every_spelling_gives_the_same_class_usage_and_generic_name)
{
    const struct event *events =
        parse("page-faults,faults,pagefaults,PERF_COUNT_SW_PAGE_FAULTS,software/config=2/");
    assert_int_equal(list.count, 5);
    for (uint32_t i = 0; i < list.count; i++) {
        assert_encoding(&events[i].encodings[0], PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
        assert_int_equal(events[i].class, EVENT_FAULT);
        assert_int_equal(events[i].usage, USAGE_FAULTS);
        assert_string_equal(events[i].generic, "page-faults");
    }
    assert_string_equal(events[2].name, "pagefaults");
}

TEST(pytorch_names_are_known)
{
    assert_encodes("backend-stall-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND);
    assert_encodes("frontend-stall-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND);
    parse("cycles,instructions,pagefaults");
    assert_int_equal(list.count, 3);
}

TEST(cache_names_have_a_main_spelling)
{
    const struct event *event = assert_encodes("l1d-miss-store", PERF_TYPE_HW_CACHE, 0x10100);
    assert_string_equal(event->generic, "L1-dcache-store-misses");
    assert_int_equal(event->class, EVENT_HARDWARE);
    assert_string_equal(parse("L1-dcache")->generic, "L1-dcache-loads");
    assert_encodes("branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES);
    assert_error("iTLB-stores", EVENT_ERROR_UNKNOWN_NAME, "iTLB-stores");
    assert_error("LLC-loads-stores", EVENT_ERROR_UNKNOWN_NAME, "LLC-loads-stores");
}

TEST(the_second_level_cache_is_not_swapped_for_the_last)
{
    assert_error("L2-loads", EVENT_ERROR_UNKNOWN_NAME, "L2-loads");
}

TEST(modifiers_choose_modes)
{
    assert_modes(parse("cycles"), "ukh");
    assert_false(list.events[0].modes_chosen);
    assert_modes(parse("cycles:u"), "u");
    assert_true(list.events[0].modes_chosen);
    assert_modes(parse("r1a8:k"), "k");
    assert_modes(parse("cycles:h"), "h");
    assert_modes(parse("cpu/event=1/uk"), "uk");
    assert_modes(parse("cpu/event=1/:k"), "k");
    assert_modes(parse("mem-loads:u"), "u");
    assert_modes(parse("syscalls:sys_enter_write:u"), "u");
}

TEST(modifiers_mean_nothing_to_clocks_and_the_scheduler)
{
    parse("context-switches:u,migrations:u,task-clock:k");
    for (uint32_t i = 0; i < 3; i++) {
        assert_modes(&list.events[i], "ukh");
        assert_false(list.events[i].modes_chosen);
    }
}

TEST(raw_codes_are_hexadecimal)
{
    assert_int_equal(assert_encodes("r1A8", PERF_TYPE_RAW, 0x1a8)->class, EVENT_HARDWARE);
    assert_encodes("r0x10", PERF_TYPE_RAW, 0x10);
    assert_encodes("rffffffffffffffff", PERF_TYPE_RAW, UINT64_MAX);
}

TEST(breakpoints_have_an_address_a_length_and_an_access)
{
    const struct event *events = parse("mem:0x1000/8:w:u,mem:4096,mem:0x2000:x");
    assert_int_equal(list.count, 3);
    assert_int_equal(events[0].class, EVENT_BREAKPOINT);
    assert_int_equal(events[0].encodings[0].config1, 0x1000);
    assert_int_equal(events[0].encodings[0].config2, 8);
    assert_int_equal(events[0].encodings[0].breakpoint_type, HW_BREAKPOINT_W);
    assert_modes(&events[0], "u");
    assert_int_equal(events[1].encodings[0].config2, 4);
    assert_int_equal(events[1].encodings[0].breakpoint_type, HW_BREAKPOINT_RW);
    assert_int_equal(events[2].encodings[0].breakpoint_type, HW_BREAKPOINT_X);
}

TEST(tracepoints_come_from_tracefs)
{
    assert_int_equal(assert_encodes("sched:sched_switch", PERF_TYPE_TRACEPOINT, 316)->class,
                     EVENT_TRACEPOINT);
    assert_noted(parse("sched:sched_switch:u"), WARN_TRACEPOINT_IN_USER_MODE);
}

TEST(white_space_and_time_add_nothing)
{
    parse(" time,\tcs ,\n cpu/ event = 1 , umask=2 / \r\n");
    assert_int_equal(list.count, 2);
    assert_string_equal(list.events[0].name, "cs");
    assert_int_equal(list.events[1].encodings[0].config, 0x201);
}

TEST(a_second_list_appends)
{
    parse("cs");
    assert_int_equal(parse_more("faults,cs"), EVENT_OK);
    assert_int_equal(list.count, 2);
}

static void assert_names(const char *text, const char *expected)
{
    char names[1024] = "";
    parse(text);
    for (uint32_t i = 0; i < list.count; i++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", i ? " " : "",
                 list.events[i].name);
    assert_string_equal(names, expected);
}

TEST(braces_pass_their_modifiers_on)
{
    use_machine("intel");
    assert_names("{cycles,faults}:u,cs", "cycles:u faults:u cs");
    assert_modes(&list.events[1], "u");
    assert_names(" mine{ cycles:k , cpu/event=1,umask=2/ }:uW , {mem:8/4:w,faults}",
                 "cycles:ku cpu/event=1,umask=2/u mem:8/4:w faults");
    assert_modes(&list.events[0], "uk");
    assert_modes(&list.events[3], "ukh");
    assert_names("{cycles}:u,cycles:u,{cycles:u}:u,{r1/name=mine/}:k", "cycles:u mine");
    assert_modes(&list.events[1], "k");
}

TEST(every_modifier_of_perf_is_taken)
{
    use_machine("intel");
    assert_modes(parse("cycles:pppPSDIWebX"), "ukh");
    assert_modes(parse("cycles:upp"), "u");
    assert_true(parse("cycles:H")->exclude_guest && !list.events[0].exclude_host);
    assert_true(parse("cycles:G")->exclude_host && !list.events[0].exclude_guest);
    assert_false(parse("cycles:GH")->exclude_host || list.events[0].exclude_guest);
    assert_false(parse("msr/aperf/H")->exclude_guest);
    assert_encodes("sched:sched_switch:DW", PERF_TYPE_TRACEPOINT, 316);
    assert_lacking(parse("cycles:R"), WARN_RETIREMENT_LATENCY);
    assert_string_equal(event_modes_of("cycles:ppku").letters, "uk");
    assert_string_equal(event_modes_of("cpu/branches/Du").letters, "u");
    assert_string_equal(event_modes_of("cpu/event=1,name=k/").letters, "");
}

TEST(an_event_takes_terms_as_a_pmu_does)
{
    use_machine("intel");
    assert_encodes("page-faults/period=1000,call-graph=no/", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
    assert_encodes("cpu/event=0x3c,period=2000003,percore,metric-id=a/", PERF_TYPE_RAW, 0x3c);
    assert_encodes("r3c/cmask=1/", PERF_TYPE_RAW, 0x100003c);
    assert_int_equal(assert_encodes("mem-loads/ldlat=30/pp", PERF_TYPE_RAW, 0x1cd)->encodings[0].config1, 30);
    assert_names("task-clock/name=a/,cpu/event=1,name='b,c=d'/,mem:8/8:w/name=e/,sched:sched_switch/name=f/",
                 "a b,c=d e f");
}

TEST(wildcards_name_each_tracepoint_that_matches)
{
    use_machine("intel");
    assert_names("s*:*,cs", "sched:sched_switch syscalls:sys_enter_write cs");
    assert_names("{syscalls:sys_enter_?rite:k}:u", "syscalls:sys_enter_write:ku");
    assert_lacking(parse("uncore_imc_*/cas_count_read/"), WARN_NO_SUCH_PMU);
}

TEST(each_mistake_has_its_own_error)
{
    static const struct {
        const char *text;
        enum event_error_kind kind;
        const char *part;
    } mistakes[] = {
        {" ", EVENT_ERROR_EMPTY_LIST, "empty"},
        {"cs,,faults", EVENT_ERROR_EMPTY_ENTRY, "entry 2"},
        {"cs, ", EVENT_ERROR_EMPTY_ENTRY, "entry 2"},
        {"cs,cpu/event=1,name=cs/", EVENT_ERROR_DUPLICATE, "'cs'"},
        {"cpu/event=1,name=time/", EVENT_ERROR_DUPLICATE, "'time'"},
        {"{cycles,instructions", EVENT_ERROR_BRACES, "not closed"},
        {"cycles,instructions}", EVENT_ERROR_BRACES, "not opened"},
        {"{cs,{faults}}", EVENT_ERROR_BRACES, "nested"},
        {"{cs}u", EVENT_ERROR_BRACES, "closing brace"},
        {"{cs}:", EVENT_ERROR_BRACES, "closing brace"},
        {"{cs}:z", EVENT_ERROR_BAD_MODIFIER, "'z'"},
        {"{}", EVENT_ERROR_EMPTY_ENTRY, "entry 1"},
        {"cyc*", EVENT_ERROR_WILDCARD, "ergon list"},
        {"sched:none_*", EVENT_ERROR_UNKNOWN_TRACEPOINT, "ergon list"},
        {"cycles/cmask=1/", EVENT_ERROR_UNKNOWN_TERM, "no fields"},
        {"cycels:u", EVENT_ERROR_UNKNOWN_NAME, "did you mean 'cycles'?"},
        {"page_faults", EVENT_ERROR_UNKNOWN_NAME, "did you mean 'page-faults'?"},
        {"mem-laods", EVENT_ERROR_UNKNOWN_NAME, "did you mean 'mem-loads'?"},
        {"zzzzzzzz", EVENT_ERROR_UNKNOWN_NAME, "ergon list"},
        {"cs faults", EVENT_ERROR_UNKNOWN_NAME, "commas"},
        {"umask=2", EVENT_ERROR_UNKNOWN_NAME, "slashes"},
        {"cycles:", EVENT_ERROR_BAD_MODIFIER, "not a modifier"},
        {"cycles:user", EVENT_ERROR_BAD_MODIFIER, "'user'"},
        {"cycles:uu", EVENT_ERROR_BAD_MODIFIER, "repeated"},
        {"sched:sched_switch:x", EVENT_ERROR_BAD_MODIFIER, "'x'"},
        {"r1g", EVENT_ERROR_BAD_RAW, "hexadecimal"},
        {"r10000000000000000", EVENT_ERROR_BAD_RAW, "16"},
        {"cpu/event=1,cycles", EVENT_ERROR_UNTERMINATED, "closing slash"},
        {"cpu/event=1,msr/aperf/", EVENT_ERROR_UNTERMINATED, "closing slash"},
        {"cup/event=1/", EVENT_ERROR_UNKNOWN_PMU, "did you mean 'cpu'?"},
        {"../event=1/", EVENT_ERROR_UNKNOWN_PMU, "no such PMU"},
        {"cpu//", EVENT_ERROR_EMPTY_TERM, "empty"},
        {"cpu/name=x/", EVENT_ERROR_EMPTY_TERM, "no term"},
        {"cpu/evnet=1/", EVENT_ERROR_UNKNOWN_TERM, "did you mean 'event'?"},
        {"cpu/third=1/", EVENT_ERROR_UNKNOWN_TERM, "config2"},
        {"cpu/branches,cmask=1/", EVENT_ERROR_UNKNOWN_TERM, "no other terms"},
        {"cpu/needs-mask/", EVENT_ERROR_MISSING_TERM, "umask"},
        {"cpu/event=3c/", EVENT_ERROR_BAD_VALUE, "0x"},
        {"cpu/event=-1/", EVENT_ERROR_BAD_VALUE, "'-1'"},
        {"cpu/event=1,name=/", EVENT_ERROR_BAD_VALUE, "label"},
        {"cpu/event=0x100/", EVENT_ERROR_VALUE_TOO_WIDE, "0xff"},
        {"mem:", EVENT_ERROR_BAD_BREAKPOINT, "address"},
        {"mem:0x10/3", EVENT_ERROR_BAD_BREAKPOINT, "length"},
        {"mem:0x10:wx", EVENT_ERROR_BAD_BREAKPOINT, "access"},
        {"sched:sched_swich", EVENT_ERROR_UNKNOWN_TRACEPOINT, "did you mean 'sched:sched_switch'?"},
        {"shed:sched_switch", EVENT_ERROR_UNKNOWN_TRACEPOINT, "did you mean 'sched:sched_switch'?"},
        {"sched:enable", EVENT_ERROR_UNKNOWN_TRACEPOINT, "ergon list"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++)
        assert_error(mistakes[i].text, mistakes[i].kind, mistakes[i].part);
}

TEST(limits_are_exact)
{
    static char text[8 * EVENTS_MAX] = "r0";
    for (int i = 1; i < EVENTS_MAX; i++)
        sprintf(text + strlen(text), ",r%x", i);
    parse(text);
    assert_int_equal(list.count, EVENTS_MAX);
    assert_int_equal(parse_more("cs"), EVENT_ERROR_TOO_MANY);

    sprintf(text, "r%0*d", EVENT_NAME_SIZE - 2, 1);
    assert_encodes(text, PERF_TYPE_RAW, 1);
    sprintf(text, "r%0*d", EVENT_NAME_SIZE - 1, 1);
    assert_error(text, EVENT_ERROR_TOO_LONG, "255");
}

static uint32_t next_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*seed >> 33);
}

TEST(any_text_gives_events_or_an_explained_error)
{
    static const char *const pieces[] = {
        "cycles",    "cs",
        "cpu/",      "event=",
        "umask",     "name=",
        "mem:",      "0x",
        "1",         "8",
        "r",         "u",
        "k",         "w",
        ",",         ",",
        "/",         "/",
        ":",         "::",
        "=",         "-",
        ".",         " ",
        "'",         "%s",
        "\xff",      "LLC",
        "sched:",    "sched_switch",
        "mem-loads", "INST_RETIRED",
    };
    uint64_t seed = 1;
    unsigned accepted = 0;
    /* Few, as each unknown name searches all of libpfm4's tables. */
    for (int trial = 0; trial < 300; trial++) {
        char text[128] = "";
        for (uint32_t count = 1 + next_random(&seed) % 6; count; count--)
            sprintf(text + strlen(text), "%s", pieces[next_random(&seed) % ARRAY_SIZE(pieces)]);
        if (try_parse(text)) {
            assert_contains(error.message, "; ");
            assert_int_equal(list.count, 0);
            continue;
        }
        accepted++;
        for (const struct event *event = list.events; event < list.events + list.count; event++) {
            assert_contains(text, event->name);
            assert_true(event->source == EVENT_UNAVAILABLE ? event->note[0] : event->encoding_count == 1);
        }
    }
    assert_true(accepted > 4);
}

/* The value of a field in what `perf stat -vv` prints, which leaves out those that are 0. */
static uint64_t perf_field(const char *output, const char *field)
{
    const char *line = strstr(output, field);
    return line ? strtoull(line + strlen(field), NULL, 0) : 0;
}

/* Keeps the attributes of perf's first attempt: it changes them when that fails. */
static bool ask_perf(const char *name, char *output, size_t size)
{
    char command[EVENT_NAME_SIZE];
    snprintf(command, sizeof command, "perf stat -vv -e %s true 2>&1", name);
    FILE *perf = popen(command, "r"); /* NOLINT(cert-env33-c): the names are this file's own */
    assert_non_null(perf);
    output[fread(output, 1, size - 1, perf)] = '\0';
    pclose(perf);
    char *start = strstr(output, "perf_event_attr:");
    char *end = start ? strstr(start, "-----") : NULL;
    if (!end)
        return false;
    *end = '\0';
    memmove(output, start, strlen(start) + 1);
    return true;
}

static void compare_with_perf(void *context __attribute__((unused)), const char *name)
{
    char output[8192];
    if (parse(name)->source == EVENT_FROM_USAGE)
        return;
    if (!ask_perf(name, output, sizeof output))
        fail_msg("perf does not take %s", name);
    const struct event *event =
        assert_encodes(name, (uint32_t)perf_field(output, "  type "), perf_field(output, "  config "));
    assert_int_equal(event->encodings[0].breakpoint_type, perf_field(output, "  bp_type "));
    assert_int_equal(event->encodings[0].config1, perf_field(output, "config1 }"));
    assert_int_equal(event->encodings[0].config2, perf_field(output, "config2 }"));
    if (!event->modes_chosen)
        return;
    assert_int_equal(event->exclude_user, perf_field(output, "  exclude_user "));
    assert_int_equal(event->exclude_kernel, perf_field(output, "  exclude_kernel "));
    assert_int_equal(event->exclude_hypervisor, perf_field(output, "  exclude_hv "));
}

TEST(encodings_agree_with_perf)
{
    char output[8192];
    if (!ask_perf("instructions", output, sizeof output))
        SKIP("perf is not installed, or does not run here");
    if (perf_field(output, "  type ") != PERF_TYPE_HARDWARE || perf_field(output, "  config ") != 1)
        SKIP("this perf encodes generic names for the CPU at hand");

    generic_each_hardware(compare_with_perf, NULL);
    generic_each_software(compare_with_perf, NULL);
    generic_each_cache(compare_with_perf, NULL);
    static const char *const others[] = {
        "cpu-cycles",
        "branch-instructions",
        "idle-cycles-frontend",
        "idle-cycles-backend",
        "faults",
        "cs",
        "migrations",
        "dummy",
        "l1d-load-miss",
        "L1-data-write-refs",
        "l1-i-speculative-read",
        "Data-TLB-misses",
        "bpu",
        "r1A8",
        "cycles:u",
        "cycles:k",
        "cycles:h",
        "cycles:uk",
        "cycles:upp",
        "{cycles:k}:u",
        "page-faults/period=10/u",
        "mem:0x1000",
        "mem:0x1000:x",
        "mem:4096/2:w:u",
    };
    for (size_t i = 0; i < ARRAY_SIZE(others); i++)
        compare_with_perf(NULL, others[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_same_class_usage_and_generic_name),
        cmocka_unit_test(pytorch_names_are_known),
        cmocka_unit_test(cache_names_have_a_main_spelling),
        cmocka_unit_test(the_second_level_cache_is_not_swapped_for_the_last),
        cmocka_unit_test(modifiers_choose_modes),
        cmocka_unit_test(modifiers_mean_nothing_to_clocks_and_the_scheduler),
        cmocka_unit_test(raw_codes_are_hexadecimal),
        cmocka_unit_test(breakpoints_have_an_address_a_length_and_an_access),
        cmocka_unit_test(tracepoints_come_from_tracefs),
        cmocka_unit_test(white_space_and_time_add_nothing),
        cmocka_unit_test(a_second_list_appends),
        cmocka_unit_test(braces_pass_their_modifiers_on),
        cmocka_unit_test(every_modifier_of_perf_is_taken),
        cmocka_unit_test(an_event_takes_terms_as_a_pmu_does),
        cmocka_unit_test(wildcards_name_each_tracepoint_that_matches),
        cmocka_unit_test(each_mistake_has_its_own_error),
        cmocka_unit_test(limits_are_exact),
        cmocka_unit_test(any_text_gives_events_or_an_explained_error),
        cmocka_unit_test(encodings_agree_with_perf),
    };
    return cmocka_run_group_tests(tests, use_intel, use_this_machine);
}
