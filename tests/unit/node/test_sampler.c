/* The sampler, with sensors that misbehave in ways that no file can. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/warnings/codes.h"
#include "format/read/scanner.h"
#include "format/record/layout.h"
#include "never_freed.h"
#include "node/sampler/state.h"
#include "unit.h"

#define PROBES_MAX 4

/* A channel that counts its reads, in microjoules. */
static struct probe {
    _Atomic uint64_t reads;
    _Atomic bool hangs;
    _Atomic bool fails;
    _Atomic long sleep_ms; /* in each read */
    _Atomic pid_t thread;  /* of the last read */
    uint64_t cpu_ns;       /* that a read takes */
    uint64_t held_up_read; /* the one before which the thread loses the CPU */
} * probes;

static char run[PATH_MAX];

struct recorded {
    unsigned warning_count;
    char warning[EXPLANATION_SIZE];
    bool has_exited;
    uint64_t readings[PROBES_MAX];
    uint64_t last_values[PROBES_MAX];
    uint64_t values_seen; /* of channel 0, a bit each */
};

static void sleep_ms(long ms)
{
    nanosleep(&(struct timespec){.tv_nsec = ms * (long)NS_PER_MS}, NULL);
}

static void add_probes(size_t first, size_t count)
{
    static const char *const parts[PROBES_MAX] = {"package-0", "package-1", "package-2", "package-3"};
    for (size_t i = first; i < first + count; i++) {
        struct sensor_channel channel = {
            .about = {.quantity = QUANTITY_ENERGY, .part = parts[i], .name = "energy"},
            .domain = DOMAIN_PACKAGE,
            .package = (uint32_t)i,
        };
        sensor_add_channel(&channel, &probes[i]);
    }
}

static void open_three(void)
{
    if (getenv("CUDA_VISIBLE_DEVICES") || getenv("ZE_AFFINITY_MASK"))
        sensor_explain("a mask is set");
    add_probes(0, 3);
}

static void open_fourth(void)
{
    add_probes(3, 1);
}

static void open_never(void)
{
    pause();
}

static enum sensor_result read_probe(void *handle, uint64_t *raw)
{
    struct probe *probe = handle;
    probe->thread = gettid();
    if (probe->sleep_ms)
        sleep_ms(probe->sleep_ms);
    while (probe->hangs)
        sleep_ms(20);
    if (probe->fails) {
        sensor_explain(WARN_POWER_READ_FAILED, "it broke");
        return SENSOR_FAILED;
    }
    if (probe->reads + 1 == probe->held_up_read)
        sleep_ms(20);
    for (clock_t end = clock() + (clock_t)(probe->cpu_ns / NS_PER_US); probe->cpu_ns && clock() < end;)
        continue;
    *raw = ++probe->reads;
    return SENSOR_READ;
}

static const struct sensor three = {"three", open_three, .read = read_probe,
                                    .has_independent_channels = true};
static const struct sensor fourth = {"fourth", open_fourth, .read = read_probe};
static const struct sensor stuck = {"stuck", open_never, .read = read_probe};

static struct sampler *start(const struct sensor *first, const struct sensor *second)
{
    char directory[PATH_MAX];
    const struct sensor *sensors[] = {first, second, NULL};
    struct node_settings settings = {directory, .sample_period_ns = 2 * NS_PER_MS,
                                     .segment_bytes = UINT64_MAX, .segment_age_ns = UINT64_MAX};
    assert_int_equal(layout_create_run(run, 0, directory, &settings.run_id), 0);
    struct sampler *sampler = sampler_start(&settings, sensors);
    assert_non_null(sampler);
    return sampler;
}

static void take_block(struct recorded *recorded, const struct block_header *header, const uint8_t *payload)
{
    struct sampler_block block;
    struct meta_entry entry;
    if (header->kind == BLOCK_READINGS && telemetry_decode(payload, header->length, &block)) {
        for (struct reading reading; telemetry_next(&block, &reading);) {
            recorded->readings[reading.channel]++;
            recorded->last_values[reading.channel] = reading.value;
            recorded->values_seen |= !reading.channel && reading.value < 64 ? 1ULL << reading.value : 0;
        }
    } else if (header->kind == BLOCK_WARNING) {
        assert_true(meta_decode(
            BLOCK_WARNING, &(struct wire_reader){.next = payload, .end = payload + header->length}, &entry));
        text_copy(recorded->warning, sizeof recorded->warning, entry.text);
        recorded->warning_count++;
    }
    recorded->has_exited |= header->kind == BLOCK_EXIT;
}

static struct recorded read_back(const struct sampler *sampler)
{
    struct recorded recorded = {0};
    char segment[PATH_MAX];
    file_path(segment, LAYOUT_SEGMENT, sampler->meta.directory, 0, 0);
    const char *paths[] = {sampler->meta.file.path, segment};
    for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
        struct scanner scanner;
        struct block_header header;
        int error = scanner_open(&scanner, paths[i], 0);
        for (const uint8_t *payload; !error && (payload = scanner_next(&scanner, &header));)
            take_block(&recorded, &header, payload);
        scanner_close(&scanner);
    }
    return recorded;
}

static struct recorded stop_and_read(struct sampler *sampler)
{
    sampler_stop(sampler);
    struct recorded recorded = read_back(sampler);
    assert_true(recorded.has_exited);
    return recorded;
}

#define WAIT_FOR(condition)                                                                                  \
    for (int waited = 0; !(condition); sleep_ms(5))                                                          \
    assert_true(++waited < 6000)

static void wait_for_more(const struct sampler *sampler, size_t channel, uint64_t more)
{
    uint64_t wanted = read_back(sampler).readings[channel] + more;
    WAIT_FOR(read_back(sampler).readings[channel] >= wanted);
}

static void assert_field(const char *warning, const char *field, const char *value)
{
    char text[WARNING_SIZE];
    assert_string_equal(warning_field(text, sizeof text, warning, field), value);
}

static void assert_warning(const char *warning, const char *row, const char *field, const char *value)
{
    assert_true(warning_is(warning, row));
    assert_field(warning, field, value);
}

TEST(every_counter_has_a_first_and_a_last_reading_and_no_mask_is_seen)
{
    setenv("CUDA_VISIBLE_DEVICES", "1", 1);
    setenv("ZE_AFFINITY_MASK", "0.1", 1);
    struct sampler *sampler = start(&three, &fourth);
    WAIT_FOR(read_back(sampler).readings[3]);
    probes[3].reads += 1000;
    struct recorded recorded = stop_and_read(sampler);
    assert_true(recorded.last_values[3] > 1000);
    assert_int_equal(recorded.warning_count, 0);
}

TEST(a_sensor_that_never_opens_is_left_behind)
{
    struct sampler *sampler = start(&stuck, &three);
    wait_for_more(sampler, 0, 3);
    struct recorded recorded = stop_and_read(sampler);
    assert_int_equal(recorded.warning_count, 1);
    assert_warning(recorded.warning, WARN_SENSOR_HANGS_AT_OPEN, "sensor", "stuck");
}

TEST(a_channel_that_hangs_costs_its_sensor_no_other)
{
    struct sampler *sampler = start(&three, &fourth);
    probes[1].hangs = true;
    WAIT_FOR(read_back(sampler).warning_count);
    wait_for_more(sampler, 2, 3);
    wait_for_more(sampler, 3, 3);
    /* The thread that wakes must write nothing. */
    uint64_t readings = read_back(sampler).readings[1];
    uint64_t reads = probes[1].reads;
    probes[1].hangs = false;
    WAIT_FOR(probes[1].reads > reads);
    wait_for_more(sampler, 2, 3);
    struct recorded recorded = stop_and_read(sampler);
    assert_int_equal(recorded.readings[1], readings);
    assert_int_equal(recorded.warning_count, 1);
    assert_warning(recorded.warning, WARN_CHANNEL_HANGS, "part", "package-1");
}

TEST(quick_sensors_share_a_thread_until_one_hangs)
{
    struct sampler *sampler = start(&fourth, &three);
    WAIT_FOR(probes[0].thread == probes[3].thread);
    probes[3].hangs = true;
    wait_for_more(sampler, 1, 10);
    /* The other has gone on without waiting for the first to be given up, which therefore loses nothing. */
    assert_int_equal(read_back(sampler).warning_count, 0);
    probes[3].hangs = false;
    wait_for_more(sampler, 0, 3);
    WAIT_FOR(probes[0].thread == probes[3].thread);
    assert_int_equal(stop_and_read(sampler).warning_count, 0);
}

TEST(a_sensor_that_turns_slow_gets_its_own_thread)
{
    struct sampler *sampler = start(&fourth, &three);
    WAIT_FOR(probes[0].thread == probes[3].thread);
    probes[3].sleep_ms = 3;
    WAIT_FOR(sampler->sensors.items[0].holder == HOLDER_OWN_THREAD && probes[0].thread != probes[3].thread);
    assert_int_equal(stop_and_read(sampler).warning_count, 0);
}

TEST(a_sensor_that_hangs_at_the_end_does_not_keep_the_run_open)
{
    struct sampler *sampler = start(&three, &fourth);
    probes[3].hangs = true;
    struct recorded recorded = stop_and_read(sampler);
    assert_int_equal(recorded.warning_count, 1);
    assert_true(warning_is(recorded.warning, WARN_SENSOR_HANGS) ||
                warning_is(recorded.warning, WARN_SENSOR_HANGS_AT_END));
    assert_field(recorded.warning, "sensor", "fourth");
}

TEST(channels_that_fail_give_one_warning_between_them)
{
    struct sampler *sampler = start(&three, NULL);
    probes[0].fails = probes[1].fails = true;
    wait_for_more(sampler, 2, 10);
    struct recorded recorded = stop_and_read(sampler);
    assert_int_equal(recorded.warning_count, 1);
    assert_warning(recorded.warning, WARN_POWER_READ_FAILED, "sensor", "three");
    assert_false(warning_is(recorded.warning, WARN_NO_ENERGY));
}

TEST(the_only_sensor_failing_is_the_reason_for_no_energy)
{
    probes[3].fails = true;
    struct recorded recorded = stop_and_read(start(&fourth, NULL));
    assert_int_equal(recorded.warning_count, 1);
    assert_warning(recorded.warning, WARN_NO_ENERGY, "sensor", "fourth");
    assert_field(recorded.warning, "error", "it broke");
}

TEST(a_read_that_was_held_up_is_taken_again)
{
    probes[3].held_up_read = 6;
    struct sampler *sampler = start(&fourth, NULL);
    wait_for_more(sampler, 0, 12);
    struct recorded recorded = stop_and_read(sampler);
    uint64_t zero = probes[3].reads - recorded.last_values[0];
    assert_true(zero <= 4);
    assert_false(recorded.values_seen >> (6 - zero) & 1);
}

TEST(a_costly_channel_is_read_less_often_than_its_cheap_neighbour)
{
    probes[1].cpu_ns = 5 * NS_PER_MS;
    struct sampler *sampler = start(&three, NULL);
    wait_for_more(sampler, 0, 60);
    struct recorded recorded = stop_and_read(sampler);
    assert_in_range(recorded.readings[1], 2, recorded.readings[0] / 3);
}

/* Threads of earlier tests may still hold theirs, so each test has new probes. */
static int set_up(void **state)
{
    (void)state;
    probes = heap_zeroed(PROBES_MAX, sizeof *probes);
    text_copy(run, sizeof run, "/tmp/ergon-sampler-XXXXXX");
    return mkdtemp(run) ? 0 : -1;
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static int tear_down(void **state)
{
    (void)state;
    return nftw(run, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

#define SAMPLER_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLER_TEST(every_counter_has_a_first_and_a_last_reading_and_no_mask_is_seen),
        SAMPLER_TEST(a_sensor_that_never_opens_is_left_behind),
        SAMPLER_TEST(a_channel_that_hangs_costs_its_sensor_no_other),
        SAMPLER_TEST(quick_sensors_share_a_thread_until_one_hangs),
        SAMPLER_TEST(a_sensor_that_turns_slow_gets_its_own_thread),
        SAMPLER_TEST(a_sensor_that_hangs_at_the_end_does_not_keep_the_run_open),
        SAMPLER_TEST(channels_that_fail_give_one_warning_between_them),
        SAMPLER_TEST(the_only_sensor_failing_is_the_reason_for_no_energy),
        SAMPLER_TEST(a_read_that_was_held_up_is_taken_again),
        SAMPLER_TEST(a_costly_channel_is_read_less_often_than_its_cheap_neighbour),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
