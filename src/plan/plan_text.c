/* A plan as the text of an environment variable: wire fields, in unpadded base64url. The program may hold an
 * older or newer libergon than the launcher's. So the fields of the first release keep their
 * places, and the first part ends with the other options by name, of which a reader takes those that it
 * knows. */
#include "plan/plan.h"

#include "base/pages.h"
#include "base/text.h"

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

/* A number takes at most 10 bytes, and a string a number more than its text. A range of ranks takes as
 * much as one number. */
#define EVENT_BYTES (EVENT_NAME_SIZE + EVENT_GENERIC_SIZE + EVENT_NOTE_SIZE + 48 + 41 * EVENT_MAX_CORE_PMUS)
#define PLAN_BYTES                                                                                           \
    (10 * (40 + RANK_RANGES_MAX + 2 * ITERATION_RANGES_MAX) + 3 * PATH_MAX + 2 * PLAN_PATTERN_SIZE +         \
     MSPROF_PATTERN_SIZE + PLAN_EVENTS_IN_PART * EVENT_BYTES + PLAN_NAMED_FIELDS_SIZE)
_Static_assert(PLAN_BYTES / 3 * 4 + 8 < PLAN_TEXT_SIZE, "every plan must fit");

static uint8_t *put_event(uint8_t *out, const struct event *event)
{
    out = wire_put_string(out, event->name);
    out = wire_put_string(out, event->generic);
    out = wire_put_string(out, event->note);
    out = wire_put(wire_put(wire_put(out, event->class), event->source), event->usage);
    out = wire_put(out, event->exclude_user | event->exclude_kernel << 1 | event->exclude_hypervisor << 2 |
                            event->modes_chosen << 3 | event->for_device << 4 | event->exclude_guest << 5 |
                            event->exclude_host << 6 | event->is_slots << 7 | event->needs_slots << 8);
    out = wire_put(wire_put(wire_put(out, event->written_groups), event->groups), event->devices);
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
    event->for_device = modes & 16;
    event->exclude_guest = modes & 32;
    event->exclude_host = modes & 64;
    event->is_slots = modes & 128;
    event->needs_slots = modes & 256;
    event->written_groups = (uint32_t)wire_get(in);
    event->groups = (uint32_t)wire_get(in);
    event->devices = wire_get(in);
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

static uint8_t *put_schedule(uint8_t *out, const struct plan *plan)
{
    out = wire_put(wire_put(wire_put(out, plan->pass), plan->rotate), plan->interval);
    out = wire_put(wire_put(out, plan->has_seed), plan->seed);
    out = wire_put(wire_put(out, plan->events.written_group_count), plan->events.group_count);
    out = wire_put_string(wire_put_string(out, plan->include), plan->exclude);
    out = wire_put(out, plan->iterations.count);
    for (uint32_t i = 0; i < plan->iterations.count; i++)
        out = wire_put(wire_put(out, plan->iterations.ranges[i].first), plan->iterations.ranges[i].last);
    return out;
}

static void get_schedule(struct wire_reader *in, struct plan *plan)
{
    plan->pass = wire_get_u32(in);
    plan->rotate = wire_get_below(in, ROTATE_SEQUENCE + 1);
    plan->interval = (uint32_t)wire_get(in);
    plan->has_seed = wire_get(in);
    plan->seed = wire_get(in);
    plan->events.written_group_count = wire_get_below(in, EVENT_GROUPS_MAX + 1);
    plan->events.group_count = wire_get_below(in, EVENT_GROUPS_MAX + 1);
    text_copy(plan->include, sizeof plan->include, wire_get_string(in));
    text_copy(plan->exclude, sizeof plan->exclude, wire_get_string(in));
    plan->iterations.count = wire_get_below(in, ITERATION_RANGES_MAX + 1);
    for (uint32_t i = 0; i < plan->iterations.count; i++) {
        plan->iterations.ranges[i].first = wire_get(in);
        plan->iterations.ranges[i].last = wire_get(in);
    }
}

/* A pid or CPU is at least -1. */
static uint8_t *put_use(uint8_t *out, const struct event *event)
{
    out = wire_put(out, event->phases_only | event->for_phases << 1 | event->has_target << 2);
    return wire_put(wire_put(out, (uint32_t)event->pid + 1), (uint32_t)event->cpu + 1);
}

static void get_use(struct wire_reader *in, struct event *event)
{
    uint64_t uses = wire_get(in);
    event->phases_only = uses & 1;
    event->for_phases = uses & 2;
    event->has_target = uses & 4;
    event->pid = (int32_t)((uint32_t)wire_get(in) - 1);
    event->cpu = (int32_t)((uint32_t)wire_get(in) - 1);
}

/* A part's events, with the plan's switches in their midst. */
static uint8_t *put_events(uint8_t *out, const struct plan *plan, uint32_t first, uint32_t end)
{
    out = wire_put(out, end - first);
    for (uint32_t i = first; i < end; i++)
        out = put_event(out, &plan->events.events[i]);
    out = wire_put(out, plan->process_scope | plan->start_paused << 1 | plan->exclude_kernel << 2 |
                            plan->events.by_default << 7);
    for (uint32_t i = first; i < end; i++)
        out = put_use(out, &plan->events.events[i]);
    return out;
}

static void get_events(struct wire_reader *in, struct plan *plan)
{
    uint32_t first = plan->events.count;
    for (uint32_t left = wire_get_below(in, PLAN_EVENTS_IN_PART + 1); left && !in->failed; left--) {
        struct event *event = event_list_push(&plan->events);
        in->failed |= !event;
        if (event)
            get_event(in, event);
    }
    uint64_t switches = wire_get(in);
    plan->process_scope = switches & 1;
    plan->start_paused = switches & 2;
    plan->exclude_kernel = switches & 4;
    plan->events.by_default = switches & 128;
    for (uint32_t i = first; i < plan->events.count; i++)
        get_use(in, &plan->events.events[i]);
}

static uint8_t *put_job(uint8_t *out, const struct plan *plan)
{
    out = wire_put(wire_put(out, plan->segment_bytes), plan->segment_age_ns);
    out = wire_put(wire_put(out, plan->place.rank_plus_one), plan->place.size);
    out = wire_put(wire_put(out, plan->place_is_final), plan->ranks.count);
    for (uint32_t i = 0; i < plan->ranks.count; i++)
        out = wire_put(wire_put(out, plan->ranks.ranges[i].first), plan->ranks.ranges[i].last);
    return out;
}

static void get_job(struct wire_reader *in, struct plan *plan)
{
    plan->segment_bytes = wire_get(in);
    plan->segment_age_ns = wire_get(in);
    plan->place.rank_plus_one = wire_get_u32(in);
    plan->place.size = wire_get_u32(in);
    plan->place_is_final = wire_get(in);
    plan->ranks.count = wire_get_below(in, RANK_RANGES_MAX + 1);
    for (uint32_t i = 0; i < plan->ranks.count; i++) {
        plan->ranks.ranges[i].first = wire_get_u32(in);
        plan->ranks.ranges[i].last = wire_get_u32(in);
    }
}

static uint8_t *put_msprof(uint8_t *out, const struct plan *plan)
{
    out = wire_put(wire_put(wire_put(out, plan->msprof), plan->msprof_metrics), plan->msprof_mask);
    return wire_put_string(wire_put_string(wire_put(out, plan->msprof_devices), plan->msprof_spans),
                           plan->msprof_output);
}

static void get_msprof(struct wire_reader *in, struct plan *plan)
{
    plan->msprof = wire_get(in);
    plan->msprof_metrics = wire_get_u32(in);
    plan->msprof_mask = wire_get(in);
    plan->msprof_devices = wire_get(in);
    text_copy(plan->msprof_spans, sizeof plan->msprof_spans, wire_get_string(in));
    text_copy(plan->msprof_output, sizeof plan->msprof_output, wire_get_string(in));
}

static uint8_t *put_channel(uint8_t *out, const struct plan_channel *channel)
{
    out = wire_put(wire_put(out, channel->name), channel->request_secret);
    return wire_put(wire_put(out, channel->answer_secret), channel->process_count_id_plus_one);
}

static void get_channel(struct wire_reader *in, struct plan_channel *channel)
{
    channel->name = wire_get(in);
    channel->request_secret = wire_get(in);
    channel->answer_secret = wire_get(in);
    channel->process_count_id_plus_one = wire_get_u32(in);
}

static bool travels_by_name(const struct option_spec *option)
{
    return !option->has_fixed_place && (option_is_number(option) || option_copies_text(option));
}

/* Each is its name, a number and a string, of which it uses one. An empty name ends them. */
static uint8_t *put_named(uint8_t *out, const struct plan *plan)
{
    for (const struct option_spec *option = plan_options; option->name; option++) {
        const char *field = (const char *)plan + option->offset;
        if (!travels_by_name(option))
            continue;
        bool is_number = option_is_number(option);
        out = wire_put(wire_put_string(out, option->name), is_number ? option_load_number(option, field) : 0);
        out = wire_put_string(out, is_number ? "" : field);
    }
    return wire_put_string(out, "");
}

static void get_named(struct wire_reader *in, struct plan *plan)
{
    for (const char *name; (name = wire_get_string(in))[0];) {
        uint64_t number = wire_get(in);
        const char *text = wire_get_string(in);
        for (const struct option_spec *option = plan_options; option->name; option++) {
            char *field = (char *)plan + option->offset;
            if (!travels_by_name(option) || strcmp(option->name, name) != 0)
                continue;
            if (option_is_number(option))
                option_store_number(option, field, option->type == VALUE_SWITCH ? number != 0 : number);
            else
                text_copy(field, option->size, text);
        }
    }
}

/* In place, from the end: a digit never comes from bytes after its own position. */
static void bytes_to_digits(char *text, size_t size)
{
    const uint8_t *bytes = (const uint8_t *)text;
    size_t length = (8 * size + 5) / 6;
    text[size] = text[length] = '\0';
    while (length--) {
        size_t bit = 6 * length;
        unsigned pair = (unsigned)bytes[bit / 8] << 8 | bytes[bit / 8 + 1];
        text[length] = digits[pair >> (10 - bit % 8) & 63];
    }
}

/* `bytes` is zeroed, and has two bytes to spare. */
static void digits_to_bytes(const char *text, uint8_t *bytes)
{
    for (size_t bit = 0; *text; text++, bit += 6) {
        unsigned pair = (unsigned)(strchr(digits, *text) - digits) << (10 - bit % 8);
        bytes[bit / 8] |= (uint8_t)(pair >> 8);
        bytes[bit / 8 + 1] |= (uint8_t)pair;
    }
}

static uint8_t *put_plan(uint8_t *out, const struct plan *plan, uint32_t event_count)
{
    out = wire_put_string(wire_put(out, plan->run_id), plan->run_directory);
    out = wire_put_string(out, plan->buffer_directory);
    out = wire_put(wire_put(wire_put(out, plan->launcher_pid), plan->counter_read), plan->clock);
    out = wire_put(wire_put(out, plan->events.core_pmu_count), plan->events.user_read_bit);
    out = put_events(put_schedule(out, plan), plan, 0, event_count);
    out = put_msprof(put_job(out, plan), plan);
    out =
        wire_put(wire_put(wire_put(out, plan->seccomp_filters), plan->clock_offset_ns), plan->pid_namespace);
    return wire_put(put_channel(out, &plan->channel), plan->max_bytes);
}

void plan_encode(const struct plan *plan, uint32_t part, char text[PLAN_TEXT_SIZE])
{
    uint8_t *bytes = (uint8_t *)text;
    uint32_t first = part * PLAN_EVENTS_IN_PART;
    uint32_t end = (uint32_t)min_u64(first + PLAN_EVENTS_IN_PART, plan->events.count);
    uint8_t *out = part ? put_events(bytes, plan, first, end) : put_plan(bytes, plan, end);
    out = wire_put(out, plan->events.count - end);
    if (!part)
        out = put_named(out, plan);
    bytes_to_digits(text, (size_t)(out - bytes));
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
    get_schedule(in, plan);
    get_events(in, plan);
    get_job(in, plan);
    get_msprof(in, plan);
    plan->seccomp_filters = wire_get_u32(in);
    plan->clock_offset_ns = wire_get(in);
    plan->pid_namespace = wire_get(in);
    get_channel(in, &plan->channel);
    plan->max_bytes = wire_get(in);
}

/* The probe indexes by group and divides by the interval. */
static bool is_consistent(const struct plan *plan)
{
    for (uint32_t i = 0; i < plan->events.count; i++)
        if ((uint64_t)plan->events.events[i].groups >> plan->events.group_count)
            return false;
    if ((plan->process_scope && plan->events.group_count) ||
        event_list_count_available(&plan->events) > EVENT_CPU_MAX)
        return false;
    return plan->interval || plan->rotate != ROTATE_SEQUENCE;
}

bool plan_decode(struct plan *plan, const char *text)
{
    size_t length = strspn(text, digits);
    size_t size = 6 * length / 8;
    uint8_t *bytes = text[length] ? NULL : pages_reserve(size + 2);
    if (!bytes)
        return false;
    digits_to_bytes(text, bytes);
    struct wire_reader in = {.next = bytes, .end = bytes + size};
    (plan->events_to_come ? get_events : get_plan)(&in, plan);
    plan->events_to_come = in.next < in.end ? wire_get_below(&in, EVENTS_MAX) : 0;
    if (in.next < in.end)
        get_named(&in, plan);
    pages_free(bytes, size + 2);
    return !in.failed && is_consistent(plan);
}
