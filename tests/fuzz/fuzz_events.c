/* Event lists and the other settings of a plan, on the machines of tests/fixtures/sysfs and a model of the
 * kernel, so that nothing is opened. The input's first two bytes pick the machine and the kernel's ways. In
 * each part after them, the first letter says which setting the rest is. */
#include "events/kernel.h"

#include <signal.h>

#include "base/containers/heap.h"
#include "format/record/crc32c.h"
#include "harness.h"
#include "plan/plan.h"

static const char *const machines[] = {"intel", "amd", "intel-hybrid", "arm-big-little", "virtual"};
static char roots[ARRAY_SIZE(machines)][sizeof machine_root];

/* An MMTk list asks whether its pid exists. The odd ones do. */
int kill(pid_t pid, int sig)
{
    REQUIRE(sig == 0);
    errno = ESRCH;
    return pid % 2 - 1;
}

static void build_machines(void)
{
    REQUIRE(chdir(TESTS) == 0);
    for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
        use_machine(machines[i]);
        memcpy(roots[i], machine_root, sizeof machine_root);
        machine_root[0] = '\0';
    }
}

static void choose_machine(uint8_t machine, uint8_t ways)
{
    if (!roots[0][0])
        build_machines();
    setenv("ERGON_SYSFS_ROOT", roots[machine % ARRAY_SIZE(machines)], 1);
    kernel = (struct kernel){.counters = 4,
                             .free_counters = 4 - (ways & 3),
                             .fixed_cycles = ways & 4,
                             .user_mode_only = ways & 8,
                             .refusal = (ways & 48) == 48 ? EPERM : 0,
                             .pinned_away = 0xbad};
}

/* The probe must get the plan that the launcher made. */
static void require_round_trip(const struct plan *plan)
{
    static char texts[2][PLAN_TEXT_SIZE];
    struct plan *decoded = heap_zeroed(1, sizeof *decoded);
    for (uint32_t part = 0; part < plan_part_count(plan); part++) {
        plan_encode(plan, part, texts[0]);
        REQUIRE(plan_decode(decoded, texts[0]));
    }
    for (uint32_t part = 0; part < plan_part_count(plan); part++) {
        plan_encode(plan, part, texts[0]);
        plan_encode(decoded, part, texts[1]);
        REQUIRE(strcmp(texts[0], texts[1]) == 0);
    }
    event_list_free(&decoded->events);
    free(decoded);
}

static void require_sound_events(const struct event_list *events)
{
    for (uint32_t i = 0; i < events->count; i++) {
        const struct event *event = &events->events[i];
        REQUIRE(event->name[0] && (event->source != EVENT_UNAVAILABLE || event->note[0]));
        for (uint32_t j = 0; j < i; j++)
            REQUIRE(strcmp(event->name, events->events[j].name) != 0);
    }
}

static void resolve(char *const *texts, uint8_t ways)
{
    struct plan_settings settings = {
        .listed_events = texts['e'],
        .groups = texts['g'],
        .work_events = texts['w'],
        .phase_events = texts['p'],
        .interval = texts['i'],
        .rotate = texts['r'],
        .iterations = texts['n'],
        .process_scope = texts['s'],
        .ranks = texts['k'],
        .segment_bytes = texts['z'],
        .segment_age_ns = texts['a'],
        .hooks = texts['h'],
        .msprof = texts['d'] || texts['m'] ? "1" : NULL,
        .msprof_devices = texts['d'],
        .msprof_mask = texts['m'],
        .unknown_is_for_device = ways & 64,
        .exclude_kernel = ways & 128 ? "1" : NULL,
    };
    char cause[2048] = "";
    struct plan *plan = heap_zeroed(1, sizeof *plan);
    REQUIRE(plan_resolve(plan, &settings, cause, sizeof cause) || cause[0]);
    require_sound_events(&plan->events);
    require_round_trip(plan);
    event_list_free(&plan->events);
    free(plan);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct part rest = {data, size};
    uint8_t machine = part_take_byte(&rest);
    uint8_t ways = part_take_byte(&rest);
    char *texts[UINT8_MAX + 1] = {0};
    for (struct part part; part_next(&rest, &part);) {
        char **text = &texts[part_take_byte(&part)];
        free(*text);
        *text = heap_copy((const char *)part.data, part.size);
    }
    choose_machine(machine, ways);
    /* By a hash, so that the slow inputs do not breed. */
    shows_libpfm = crc32c(data, size) % 128 == 0;
    resolve(texts, ways);
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        free(texts[i]);
    return 0;
}
