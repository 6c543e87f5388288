/* Devices, and entries that are checked one at a time. */
#include "parsing.h"

TEST(a_device_is_not_part_of_the_name)
{
    use_machine("intel");
    const struct event *events =
        parse("cs:device=0,cycles:u:device=63,cpu/event=1,umask=2/:device=2,mem:8:w:device=1,faults");
    static const char *const names[] = {"cs", "cycles:u", "cpu/event=1,umask=2/", "mem:8:w", "faults"};
    static const uint64_t devices[] = {1, 1ULL << 63, 4, 2, 0};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        assert_string_equal(events[i].name, names[i]);
        assert_int_equal(events[i].devices, devices[i]);
    }
    assert_modes(&events[1], "u");
}

TEST(the_devices_of_one_name_add_up)
{
    assert_int_equal(parse("cs:device=0,cs:device=2")->devices, 5);
    assert_int_equal(list.count, 1);
    assert_int_equal(parse("cs:device=0,cs")->devices, 0);
    assert_int_equal(parse("cs,cs:device=0")->devices, 0);
}

TEST(a_device_is_a_number)
{
    static const char *const wrong[] = {"cs:device=x", "cs:device=", "cs:device=-1", "cs:device=0:u",
                                        ":device=1"};
    for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
        assert_error(wrong[i], EVENT_ERROR_BAD_DEVICE, "a device is one number");
}

TEST(holding_forgives_only_plain_names)
{
    use_machine("intel");
    static const struct {
        const char *entry;
        enum event_error_kind strictly, holding;
    } cases[] = {
        {" cycles:u ", EVENT_OK, EVENT_OK},
        {"time", EVENT_OK, EVENT_OK},
        {"cpu/event=1,umask=2/", EVENT_OK, EVENT_OK},
        {"SQ_WAVES:device=1", EVENT_OK, EVENT_OK},
        {"sm__cycles_elapsed.avg", EVENT_OK, EVENT_OK},
        {"TCC_HIT[0]", EVENT_OK, EVENT_OK},
        {"VALUUtilization", EVENT_OK, EVENT_OK},
        {"FETCH_SIZE", EVENT_OK, EVENT_OK},
        {"OTHER_COUNTER", EVENT_ERROR_UNKNOWN_NAME, EVENT_OK},
        {"other[0]", EVENT_ERROR_WILDCARD, EVENT_OK},
        {"PageFaults", EVENT_ERROR_UNKNOWN_NAME, EVENT_OK},
        {"page__faults", EVENT_ERROR_UNKNOWN_NAME, EVENT_OK},
        {"TCC_HIT[0", EVENT_ERROR_WILDCARD, EVENT_ERROR_WILDCARD},
        {"TCC_*", EVENT_ERROR_WILDCARD, EVENT_ERROR_WILDCARD},
        {"cycels:u", EVENT_ERROR_UNKNOWN_NAME, EVENT_ERROR_UNKNOWN_NAME},
        {"SQ_WAVES GRBM_COUNT", EVENT_ERROR_UNKNOWN_NAME, EVENT_ERROR_UNKNOWN_NAME},
        {"cs,faults", EVENT_ERROR_UNKNOWN_NAME, EVENT_ERROR_UNKNOWN_NAME},
        {"cs;faults", EVENT_ERROR_UNKNOWN_NAME, EVENT_ERROR_UNKNOWN_NAME},
        {"cpu/event=1", EVENT_ERROR_UNTERMINATED, EVENT_ERROR_UNTERMINATED},
        {"energy", EVENT_ERROR_UNKNOWN_NAME, EVENT_ERROR_DUPLICATE},
        {" ", EVENT_ERROR_EMPTY_ENTRY, EVENT_ERROR_EMPTY_ENTRY},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        if (event_entry_check(cases[i].entry, false, &error) != cases[i].strictly ||
            event_entry_check(cases[i].entry, true, &error) != cases[i].holding)
            fail_msg("'%s' gave error %d: %s", cases[i].entry, error.kind, error.message);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_device_is_not_part_of_the_name),
        cmocka_unit_test(the_devices_of_one_name_add_up),
        cmocka_unit_test(a_device_is_a_number),
        cmocka_unit_test(holding_forgives_only_plain_names),
    };
    return cmocka_run_group_tests(tests, NULL, use_this_machine);
}
