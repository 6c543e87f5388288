/* A plan as the text of an environment variable: wire fields, two letters a byte. The program may hold an
 * older or newer libergon than the launcher's, so new fields go after the last event. */
#include "events/plan.h"

#include "base/pages.h"
#include "base/text.h"

static uint8_t *put_event(uint8_t *out, const struct event *event)
{
    out = wire_put_string(out, event->name);
    out = wire_put_string(out, event->generic);
    out = wire_put_string(out, event->note);
    out = wire_put(wire_put(wire_put(out, event->class), event->source), event->usage);
    out = wire_put(out, event->exclude_user | event->exclude_kernel << 1 | event->exclude_hypervisor << 2 |
                            event->modes_chosen << 3);
    out = wire_put(out, event->encoding_count);
    for (uint32_t i = 0; i < event->encoding_count; i++) {
        const struct event_encoding *encoding = &event->encodings[i];
        out =
            wire_put(wire_put(wire_put(out, encoding->type), encoding->breakpoint_type), encoding->core_pmu);
        out = wire_put(wire_put(wire_put(out, encoding->config), encoding->config1), encoding->config2);
    }
    return out;
}

static void get_event(struct wire_reader *in, struct event *event)
{
    text_copy(event->name, sizeof event->name, wire_get_string(in));
    text_copy(event->generic, sizeof event->generic, wire_get_string(in));
    text_copy(event->note, sizeof event->note, wire_get_string(in));
    event->class = wire_get_below(in, EVENT_BREAKPOINT + 1);
    event->source = wire_get_below(in, EVENT_FROM_USAGE + 1);
    event->usage = wire_get_below(in, USAGE_COUNT);
    uint64_t modes = wire_get(in);
    event->exclude_user = modes & 1;
    event->exclude_kernel = modes & 2;
    event->exclude_hypervisor = modes & 4;
    event->modes_chosen = modes & 8;
    event->encoding_count = wire_get_below(in, EVENT_MAX_CORE_PMUS + 1);
    for (uint32_t i = 0; i < event->encoding_count; i++) {
        struct event_encoding *encoding = &event->encodings[i];
        encoding->type = wire_get_u32(in);
        encoding->breakpoint_type = wire_get_u32(in);
        encoding->core_pmu = wire_get_below(in, EVENT_MAX_CORE_PMUS);
        encoding->config = wire_get(in);
        encoding->config1 = wire_get(in);
        encoding->config2 = wire_get(in);
    }
}

void plan_encode(const struct plan *plan, char text[PLAN_TEXT_SIZE])
{
    uint8_t *bytes = (uint8_t *)text;
    uint8_t *out = wire_put(bytes, plan->run_id);
    out = wire_put_string(out, plan->run_directory);
    out = wire_put_string(out, plan->buffer_directory);
    out = wire_put(wire_put(wire_put(out, plan->launcher_pid), plan->counter_read), plan->clock);
    out = wire_put(wire_put(out, plan->events.core_pmu_count), plan->events.user_read_bit);
    out = wire_put(out, plan->events.count);
    for (uint32_t i = 0; i < plan->events.count; i++)
        out = put_event(out, &plan->events.events[i]);

    /* In place, from the end. Each digit is a letter from 'a'. */
    size_t size = (size_t)(out - bytes);
    text[2 * size] = '\0';
    while (size--) {
        uint8_t byte = bytes[size];
        text[2 * size] = (char)('a' + (byte >> 4));
        text[2 * size + 1] = (char)('a' + (byte & 15));
    }
}

static void get_plan(struct wire_reader *in, struct plan *plan)
{
    plan->run_id = wire_get(in);
    text_copy(plan->run_directory, sizeof plan->run_directory, wire_get_string(in));
    text_copy(plan->buffer_directory, sizeof plan->buffer_directory, wire_get_string(in));
    plan->launcher_pid = wire_get_u32(in);
    plan->counter_read = wire_get_u32(in);
    plan->clock = wire_get_u32(in);
    plan->events.core_pmu_count = wire_get_below(in, EVENT_MAX_CORE_PMUS + 1);
    plan->events.user_read_bit = wire_get(in);
    plan->events.count = wire_get_below(in, EVENT_LIST_MAX + 1);
    for (uint32_t i = 0; i < plan->events.count; i++)
        get_event(in, &plan->events.events[i]);
}

bool plan_decode(struct plan *plan, const char *text)
{
    size_t size = strspn(text, "abcdefghijklmnop") / 2;
    uint8_t *bytes = text[2 * size] ? NULL : pages_reserve(size);
    if (!bytes)
        return false;
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)((text[2 * i] - 'a') << 4 | (text[2 * i + 1] - 'a'));
    struct wire_reader in = {.next = bytes, .end = bytes + size};
    get_plan(&in, plan);
    pages_free(bytes, size);
    return !in.failed;
}
