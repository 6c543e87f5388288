#include "parsing.h"

#include "events/names/libpfm.h"
#include "events/names/libpfm_abi.h"

#if __has_include(<perfmon/pfmlib_perf_event.h>)
/* libpfm4 carries its own copy of the kernel's header. */
#define __PERFMON_PERF_EVENT_H__
#include <perfmon/pfmlib_perf_event.h>
#define HAVE_HEADER 1
#endif

/* libpfm4 reads the variable once, so this program is all about one model. */
static int force_sapphire_rapids(void **state __attribute__((unused)))
{
    return setenv("LIBPFM_FORCE_PMU", "spr", 1);
}

static void need_sapphire_rapids(const char *machine)
{
    use_machine(machine);
    if (!libpfm_load() || try_parse("spr::INST_RETIRED:ANY_P"))
        SKIP("needs an x86 libpfm4, 4.12 or later");
}

/* Event numbers and unit masks are those of Intel's event list for the model. */
TEST(names_encode_as_intel_documents)
{
    need_sapphire_rapids("intel");
    assert_int_equal(assert_encodes("INST_RETIRED:ANY_P", PERF_TYPE_RAW, 0x00c0)->class, EVENT_HARDWARE);
    assert_encodes("spr::MEM_LOAD_RETIRED:L1_MISS", PERF_TYPE_RAW, 0x08d1);
    assert_encodes("br_misp_retired.all_branches", PERF_TYPE_RAW, 0x00c5);
    assert_encodes("UOPS_ISSUED:ANY:c=1:i", PERF_TYPE_RAW, 0x01ae | 1 << 24 | 1 << 23);
    assert_int_equal(
        assert_encodes("OCR:DEMAND_DATA_RD_ANY_RESPONSE", PERF_TYPE_RAW, 0x012a)->encodings[0].config1,
        0x10001);
}

TEST(modifiers_work_in_both_spellings)
{
    need_sapphire_rapids("intel");
    assert_modes(parse("INST_RETIRED:ANY_P"), "ukh");
    assert_false(list.events[0].modes_chosen);
    assert_modes(parse("INST_RETIRED:ANY_P:u"), "u");
    assert_modes(parse("INST_RETIRED:ANY_P:uk"), "uk");
    assert_modes(parse("INST_RETIRED:ANY_P:u:k"), "uk");
    assert_true(parse("INST_RETIRED:u=1:ANY_P")->exclude_kernel);
    assert_true(list.events[0].modes_chosen);
}

TEST(mistakes_get_the_nearest_name)
{
    need_sapphire_rapids("virtual");
    assert_error("INST_RETIRD:ANY_P", EVENT_ERROR_UNKNOWN_NAME, "did you mean 'INST_RETIRED'?");
    assert_error("sprr::INST_RETIRED", EVENT_ERROR_UNKNOWN_NAME, "did you mean 'spr::INST_RETIRED'?");
    assert_error("mem_load_retired:l1_mis", EVENT_ERROR_BAD_UNIT_MASK, "did you mean 'L1_MISS'?");
    assert_error("MEM_LOAD_RETIRED", EVENT_ERROR_BAD_UNIT_MASK, "unit mask");
    assert_error("UOPS_ISSUED:ANY:c=999", EVENT_ERROR_BAD_UNIT_MASK, "value");
}

TEST(another_models_event_is_lacking)
{
    need_sapphire_rapids("intel");
    assert_lacking(parse("RETIRED_SSE_AVX_FLOPS"), WARN_LIBPFM_OTHER_CPU);
    assert_lacking(parse("skl::INST_RETIRED:ANY_P"), WARN_LIBPFM_OTHER_CPU);
}

TEST(a_models_code_stays_on_its_kind_of_core)
{
    need_sapphire_rapids("intel-hybrid");
    assert_note_has(assert_encodes("MEM_LOAD_RETIRED:L1_MISS", 4, 0x08d1), "cores", "cpu_core");
}

#define ASSERT_SAME_PLACE(ours, our_field, theirs, their_field)                                              \
    assert_int_equal(offsetof(struct ours, our_field), offsetof(theirs, their_field))

TEST(our_declarations_match_the_real_header)
{
#ifdef HAVE_HEADER
    assert_int_equal(LIBPFM_NOT_SUPPORTED, PFM_ERR_NOTSUPP);
    assert_int_equal(LIBPFM_NOT_FOUND, PFM_ERR_NOTFOUND);
    assert_int_equal(LIBPFM_ALL_MODES, PFM_PLM0 | PFM_PLM3 | PFM_PLMH);
    assert_int_equal(LIBPFM_FOR_PERF, PFM_OS_PERF_EVENT);
    assert_int_equal(LIBPFM_UNIT_MASK, PFM_ATTR_UMASK);
    assert_int_equal(LIBPFM_GENERIC_PMU, PFM_PMU_TYPE_OS_GENERIC);
    assert_true((int)LIBPFM_PMU_LIMIT >= (int)PFM_PMU_MAX);

    pfm_pmu_info_t theirs = {.is_present = 1};
    struct libpfm_pmu ours;
    assert_int_equal(sizeof ours, sizeof theirs);
    memcpy(&ours, &theirs, sizeof ours);
    assert_int_equal(ours.flags & LIBPFM_PMU_PRESENT, 1);
    ASSERT_SAME_PLACE(libpfm_pmu, size, pfm_pmu_info_t, size);
    ASSERT_SAME_PLACE(libpfm_pmu, type, pfm_pmu_info_t, type);
    ASSERT_SAME_PLACE(libpfm_pmu, first_event, pfm_pmu_info_t, first_event);

    assert_int_equal(sizeof(struct libpfm_event), PFM_EVENT_INFO_ABI0);
    ASSERT_SAME_PLACE(libpfm_event, size, pfm_event_info_t, size);
    ASSERT_SAME_PLACE(libpfm_event, index, pfm_event_info_t, idx);
    ASSERT_SAME_PLACE(libpfm_event, attribute_count, pfm_event_info_t, nattrs);

    assert_int_equal(sizeof(struct libpfm_attribute), PFM_ATTR_INFO_ABI0);
    ASSERT_SAME_PLACE(libpfm_attribute, size, pfm_event_attr_info_t, size);
    ASSERT_SAME_PLACE(libpfm_attribute, type, pfm_event_attr_info_t, type);

    assert_int_equal(sizeof(struct libpfm_request), PFM_PERF_ENCODE_ABI0);
    ASSERT_SAME_PLACE(libpfm_request, attributes, pfm_perf_encode_arg_t, attr);
    ASSERT_SAME_PLACE(libpfm_request, size, pfm_perf_encode_arg_t, size);
#else
    SKIP("libpfm4's headers are not installed");
#endif
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_encode_as_intel_documents),
        cmocka_unit_test(modifiers_work_in_both_spellings),
        cmocka_unit_test(mistakes_get_the_nearest_name),
        cmocka_unit_test(another_models_event_is_lacking),
        cmocka_unit_test(a_models_code_stays_on_its_kind_of_core),
        cmocka_unit_test(our_declarations_match_the_real_header),
    };
    return cmocka_run_group_tests(tests, force_sapphire_rapids, use_this_machine);
}
