/* From settings to a plan, and through its text. */
#include "events/parsing.h"

#include "base/text.h"
#include "plan/plan.h"

static struct plan plan;
static struct plan decoded;
static char text[PLAN_TEXT_SIZE];
static char cause[1024];

static bool resolve(struct plan_settings settings)
{
    memset(&plan, 0, sizeof plan);
    return plan_resolve(&plan, &settings, cause, sizeof cause);
}

static bool decode(void)
{
    memset(&decoded, 0, sizeof decoded);
    return plan_decode(&decoded, text);
}

static void assert_survives_its_text(void)
{
    for (uint32_t part = 0; part < plan_part_count(&plan); part++) {
        plan_encode(&plan, part, text);
        assert_true(PLAN_PART_VARIABLE_SIZE + strlen(text) < 128 << 10);
        assert_true(part ? plan_decode(&decoded, text) : decode());
    }
    assert_int_equal(decoded.events.count, plan.events.count);
    for (uint32_t i = 0; i < plan.events.count; i++) {
        decoded.events.events[i].stays_on = plan.events.events[i].stays_on;
        assert_memory_equal(&decoded.events.events[i], &plan.events.events[i], sizeof(struct event));
    }
    /* Pointers do not travel. */
    decoded.listed_events = plan.listed_events;
    decoded.phase_events = plan.phase_events;
    assert_memory_equal(&decoded, &plan, offsetof(struct plan, events.capacity));
}

TEST(only_a_sequence_has_a_default_interval)
{
    assert_true(resolve((struct plan_settings){.listed_events = "time", .rotate = "sequence"}));
    assert_int_equal(plan.interval, 1);
    assert_true(resolve((struct plan_settings){.listed_events = "time"}));
    assert_int_equal(plan.rotate, ROTATE_BALANCED);
    assert_int_equal(plan.interval, 0);
}

TEST(a_seed_of_zero_is_a_seed)
{
    assert_true(resolve((struct plan_settings){.listed_events = "time", .seed = "0"}));
    plan.run_id = 7;
    assert_int_equal(plan_seed(&plan), 0);
}

TEST(a_wrong_setting_leaves_a_plan_for_time_only)
{
    assert_false(resolve((struct plan_settings){.listed_events = "cs",
                                                .groups = "faults;task-clock;cycels",
                                                .rotate = "sequence",
                                                .iterations = "2-3"}));
    assert_contains(cause, "cycels");
    assert_int_equal(plan.events.count + plan.events.group_count + plan.events.written_group_count, 0);
    assert_int_equal(plan.iterations.count, 0);
    assert_int_equal(plan.rotate, ROTATE_BALANCED);
}

static void fill(char *field, size_t size)
{
    memset(field, 0xfe, size - 1);
}

static void make_largest_event(struct event *event)
{
    fill(event->name, sizeof event->name);
    fill(event->generic, sizeof event->generic);
    fill(event->note, sizeof event->note);
    event->class = EVENT_BREAKPOINT;
    event->usage = USAGE_SWITCHES;
    event->exclude_user = event->exclude_hypervisor = event->for_device = true;
    event->phases_only = event->has_target = true;
    event->pid = INT32_MAX;
    event->cpu = -1;
    event->written_groups = UINT32_MAX;
    event->groups = UINT32_MAX - 1;
    event->devices = UINT64_MAX;
    event->encoding_count = EVENT_MAX_CORE_PMUS;
    for (uint32_t i = 0; i < EVENT_MAX_CORE_PMUS; i++) {
        struct event_encoding *encoding = &event->encodings[i];
        encoding->type = encoding->breakpoint_type = INT32_MAX;
        encoding->config = encoding->config1 = encoding->config2 = UINT64_MAX - i;
        encoding->core_pmu = i;
    }
}

TEST(the_largest_plan_fits_in_its_variables)
{
    memset(&plan, 0, sizeof plan);
    fill(plan.run_directory, sizeof plan.run_directory);
    fill(plan.buffer_directory, sizeof plan.buffer_directory);
    fill(plan.include, sizeof plan.include);
    fill(plan.exclude, sizeof plan.exclude - 1);
    plan.pass = 3;
    plan.rotate = ROTATE_SEQUENCE;
    plan.interval = UINT32_MAX;
    plan.has_seed = true;
    plan.seed = UINT64_MAX;
    for (uint64_t i = 0; i < CALL_RANGES_MAX; i++)
        plan.iterations.ranges[plan.iterations.count++] =
            (struct number_range){(1ULL << 63) + 3 * i, (1ULL << 63) + 3 * i + 1};
    plan.events.written_group_count = plan.events.group_count = EVENT_GROUPS_MAX;
    for (struct event *event; (event = event_list_push(&plan.events));) {
        make_largest_event(event);
        event->source = plan.events.count <= EVENT_CPU_MAX ? EVENT_FROM_USAGE : EVENT_UNAVAILABLE;
        event->pid -= (int32_t)plan.events.count;
    }
    assert_int_equal(plan.events.count, 4096);
    assert_survives_its_text();
}

TEST(a_plan_of_any_length_survives_its_text)
{
    memset(&plan, 0, sizeof plan);
    for (size_t length = 0; length < 6; length++) {
        plan.include[length] = 'x';
        assert_survives_its_text();
    }
}

TEST(scope_and_phase_events_survive_the_text)
{
    assert_true(resolve((struct plan_settings){
        .process_scope = "process", .listed_events = "cs", .phase_events = "task-clock,0,-1;cs,-1,0"}));
    assert_survives_its_text();
    assert_true(resolve((struct plan_settings){.listed_events = "time", .start_paused = "1"}));
    assert_survives_its_text();
    assert_true(resolve((struct plan_settings){.listed_events = "faults", .exclude_kernel = "1"}));
    assert_survives_its_text();
}

TEST(options_with_no_fixed_place_travel_by_name)
{
    assert_true(resolve((struct plan_settings){
        .listed_events = "time", .hooks = "mpi, pytorch", .strict = "yes", .sample_period_ns = "2.5"}));
    assert_survives_its_text();
    assert_string_equal(decoded.hooks, "pytorch,mpi");
    assert_true(decoded.strict);
    assert_int_equal(decoded.sample_period_ns, 2500000);
}

TEST(the_text_of_the_first_release_is_read)
{
    /* From its `ergon run -o /tmp/r -e time --start-paused --seed 7 --include conv --msprof-mask 0x81`. */
    text_copy(text, sizeof text,
              "j-Ku9L2d7KcFL3RtcC9yAAD7PQAAAQAAAAABBwAAY29udgAAAAACgICACICwncLfAQAAAAABAYEBAAAAAAD8____Dr"
              "SdjLTz0tn7uAHr8-65uJW93YcBxbi6o4uLprwJtICMDICAgIAE");
    assert_true(decode());
    assert_string_equal(decoded.run_directory, "/tmp/r");
    assert_string_equal(decoded.include, "conv");
    assert_true(decoded.start_paused && decoded.msprof);
    assert_int_equal(plan_seed(&decoded), 7);
    assert_int_equal(decoded.msprof_mask, 0x81);
    assert_int_equal(decoded.max_bytes, 1 << 30);
}

TEST(a_damaged_text_is_refused)
{
    assert_true(resolve((struct plan_settings){.groups = "cs;faults", .iterations = "1,5-9"}));
    plan_encode(&plan, 0, text);
    /* An older launcher's text ends before the count of events to come, or after it. */
    unsigned accepted = 0;
    for (size_t length = strlen(text); length--;) {
        text[length] = '\0';
        if (!decode())
            continue;
        accepted += length % 4 != 1; /* a lone last digit adds no byte */
        assert_int_equal(decoded.max_bytes, 1 << 30);
    }
    assert_int_equal(accepted, 2);
    plan.events.events[0].groups = 4;
    plan_encode(&plan, 0, text);
    assert_false(decode());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_sequence_has_a_default_interval),
        cmocka_unit_test(a_seed_of_zero_is_a_seed),
        cmocka_unit_test(a_wrong_setting_leaves_a_plan_for_time_only),
        cmocka_unit_test(the_largest_plan_fits_in_its_variables),
        cmocka_unit_test(a_plan_of_any_length_survives_its_text),
        cmocka_unit_test(scope_and_phase_events_survive_the_text),
        cmocka_unit_test(options_with_no_fixed_place_travel_by_name),
        cmocka_unit_test(the_text_of_the_first_release_is_read),
        cmocka_unit_test(a_damaged_text_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
