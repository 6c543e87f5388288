/* A plan as the text of an environment variable: wire fields, in unpadded base64url. The program may hold an
 * older or newer libergon than the launcher's. So the fields of the first release keep their places, and the
 * first part ends with the other options by name, of which a reader takes those that it knows. */
#include "plan/plan.h"

#include "base/pages.h"
#include "base/text.h"

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

/* A number takes at most 10 bytes, and a string a number more than its text. A range of ranks takes as
 * much as one number. */
#define EVENT_BYTES (EVENT_NAME_SIZE + EVENT_GENERIC_SIZE + EVENT_NOTE_SIZE + 48 + 41 * EVENT_MAX_CORE_PMUS)
#define PLAN_BYTES                                                                                           \
    (10 * (40 + RANGE_LIST_MAX + 2 * CALL_RANGES_MAX) + 3 * PATH_MAX + 2 * PLAN_PATTERN_SIZE +               \
     MSPROF_PATTERN_SIZE + PLAN_EVENTS_IN_PART * EVENT_BYTES + PLAN_NAMED_FIELDS_SIZE)
_Static_assert(PLAN_BYTES / 3 * 4 + 8 < PLAN_TEXT_SIZE, "every plan must fit");

/* Each code_ function lists its fields once, and either writes or reads them. */
struct codec {
    bool is_writing;
    uint8_t *out;
    struct wire_reader in;
};

/* An unsigned field of `size` bytes. A reader refuses a number above `most`. */
static void code_number(struct codec *codec, void *field, size_t size, uint64_t most)
{
    uint64_t number = 0;
    if (codec->is_writing) {
        memcpy(&number, field, size);
        codec->out = wire_put(codec->out, number);
        return;
    }
    number = wire_get(&codec->in);
    if (number <= most)
        memcpy(field, &number, size);
    codec->in.failed |= number > most;
}

#define NUMBER_UP_TO(field, most) code_number(codec, &(field), sizeof(field), most)
#define NUMBER(field) NUMBER_UP_TO(field, UINT64_MAX >> (64 - 8 * sizeof(field)))

static void code_string(struct codec *codec, char *field, size_t size)
{
    if (codec->is_writing)
        codec->out = wire_put_string(codec->out, field);
    else
        text_copy(field, size, wire_get_string(&codec->in));
}

#define STRING(field) code_string(codec, field, sizeof(field))

/* One number with a bit for each, the first lowest. NULL stands for an unused bit. */
static void code_flags(struct codec *codec, bool *const *flags, size_t count)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= (uint64_t)(flags[i] && *flags[i]) << i;
    NUMBER(bits);
    for (size_t i = 0; !codec->is_writing && i < count; i++)
        if (flags[i])
            *flags[i] = bits >> i & 1;
}

#define FLAGS(...) code_flags(codec, (bool *[]){__VA_ARGS__}, ARRAY_SIZE(((bool *[]){__VA_ARGS__})))

/* A pid or CPU, which is at least -1. */
static void code_plus_one(struct codec *codec, int32_t *field)
{
    uint32_t number = (uint32_t)*field + 1;
    NUMBER(number);
    if (!codec->is_writing)
        *field = (int32_t)(number - 1);
}

static void code_event(struct codec *codec, struct event *event)
{
    STRING(event->name);
    STRING(event->generic);
    STRING(event->note);
    NUMBER_UP_TO(event->class, EVENT_BREAKPOINT);
    NUMBER_UP_TO(event->source, EVENT_FROM_USAGE);
    NUMBER_UP_TO(event->usage, USAGE_COUNT - 1);
    FLAGS(&event->exclude_user, &event->exclude_kernel, &event->exclude_hypervisor, &event->modes_chosen,
          &event->for_device, &event->exclude_guest, &event->exclude_host, &event->is_slots,
          &event->needs_slots);
    NUMBER(event->written_groups);
    NUMBER(event->groups);
    NUMBER(event->devices);
    NUMBER_UP_TO(event->encoding_count, EVENT_MAX_CORE_PMUS);
    for (uint32_t i = 0; i < event->encoding_count; i++) {
        struct event_encoding *encoding = &event->encodings[i];
        NUMBER(encoding->type);
        NUMBER(encoding->breakpoint_type);
        NUMBER_UP_TO(encoding->core_pmu, EVENT_MAX_CORE_PMUS - 1);
        NUMBER(encoding->config);
        NUMBER(encoding->config1);
        NUMBER(encoding->config2);
    }
}

/* A part's events, from `first` on, with the plan's switches in their midst. */
static void code_events(struct codec *codec, struct plan *plan, uint32_t first)
{
    struct event_list *list = &plan->events;
    uint32_t count = (uint32_t)min_u64(list->count - first, PLAN_EVENTS_IN_PART);
    NUMBER_UP_TO(count, PLAN_EVENTS_IN_PART);
    while (list->count < first + count && !codec->in.failed)
        codec->in.failed = !event_list_push(list);
    if (codec->in.failed)
        return;
    for (uint32_t i = first; i < first + count; i++)
        code_event(codec, &list->events[i]);
    FLAGS(&plan->process_scope, &plan->start_paused, &plan->exclude_kernel, [7] = &list->by_default);
    for (uint32_t i = first; i < first + count; i++) {
        struct event *event = &list->events[i];
        FLAGS(&event->phases_only, &event->for_phases, &event->has_target);
        code_plus_one(codec, &event->pid);
        code_plus_one(codec, &event->cpu);
    }
}

static void code_ranges(struct codec *codec, struct range_list *list, const struct range_kind *kind)
{
    NUMBER_UP_TO(list->count, kind->count_max);
    for (uint32_t i = 0; i < list->count; i++) {
        NUMBER_UP_TO(list->ranges[i].first, kind->most);
        NUMBER_UP_TO(list->ranges[i].last, kind->most);
    }
}

static void code_fixed_places(struct codec *codec, struct plan *plan)
{
    NUMBER(plan->run_id);
    STRING(plan->run_directory);
    STRING(plan->buffer_directory);
    NUMBER(plan->launcher_pid);
    NUMBER(plan->counter_read);
    NUMBER(plan->clock);
    NUMBER_UP_TO(plan->events.core_pmu_count, EVENT_MAX_CORE_PMUS);
    FLAGS(&plan->events.user_read_bit);

    NUMBER(plan->pass);
    NUMBER_UP_TO(plan->rotate, ROTATE_SEQUENCE);
    NUMBER(plan->interval);
    FLAGS(&plan->has_seed);
    NUMBER(plan->seed);
    NUMBER_UP_TO(plan->events.written_group_count, EVENT_GROUPS_MAX);
    NUMBER_UP_TO(plan->events.group_count, EVENT_GROUPS_MAX);
    STRING(plan->include);
    STRING(plan->exclude);
    code_ranges(codec, &plan->iterations, &ranges_of_calls);
    code_events(codec, plan, 0);

    NUMBER(plan->segment_bytes);
    NUMBER(plan->segment_age_ns);
    NUMBER(plan->place.rank_plus_one);
    NUMBER(plan->place.size);
    FLAGS(&plan->place_is_final);
    code_ranges(codec, &plan->ranks, &ranges_of_ranks);

    FLAGS(&plan->msprof);
    NUMBER(plan->msprof_metrics);
    NUMBER(plan->msprof_mask);
    NUMBER(plan->msprof_devices);
    STRING(plan->msprof_spans);
    STRING(plan->msprof_output);

    NUMBER(plan->seccomp_filters);
    NUMBER(plan->clock_offset_ns);
    NUMBER(plan->pid_namespace);
    NUMBER(plan->channel.name);
    NUMBER(plan->channel.request_secret);
    NUMBER(plan->channel.answer_secret);
    NUMBER(plan->channel.process_count_id_plus_one);
    NUMBER(plan->max_bytes);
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

void plan_encode(const struct plan *plan, uint32_t part, char text[PLAN_TEXT_SIZE])
{
    struct codec codec = {.is_writing = true, .out = (uint8_t *)text};
    uint32_t first = part * PLAN_EVENTS_IN_PART;
    /* Writing changes no field. */
    if (part)
        code_events(&codec, (struct plan *)plan, first);
    else
        code_fixed_places(&codec, (struct plan *)plan);
    uint8_t *out = wire_put(codec.out, excess(plan->events.count, first + PLAN_EVENTS_IN_PART));
    if (!part)
        out = put_named(out, plan);
    if (!part && plan->start_ns)
        out = wire_put(wire_put(out, plan->start_ns), plan->edge_readings_id_plus_one);
    bytes_to_digits(text, (size_t)((char *)out - text));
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
    struct codec codec = {.in = {.next = bytes, .end = bytes + size}};
    struct wire_reader *in = &codec.in;
    if (plan->events_to_come)
        code_events(&codec, plan, plan->events.count);
    else
        code_fixed_places(&codec, plan);
    plan->events_to_come = in->next < in->end ? wire_get_below(in, EVENTS_MAX) : 0;
    if (in->next < in->end)
        get_named(in, plan);
    if (in->next < in->end) {
        plan->start_ns = wire_get(in);
        plan->edge_readings_id_plus_one = (uint32_t)wire_get(in);
    }
    pages_free(bytes, size + 2);
    return !in->failed && is_consistent(plan);
}
