#include "events/names/parse.h"

#include <string.h>

#include "base/text.h"
#include "events/cause.h"
#include "events/names/parser_state.h"
#include "events/names/tracepoint.h"

#define DEVICE_SUFFIX ":device="

void event_list_init(struct event_list *list)
{
    struct core_pmus cores;
    core_pmus_find(&cores);
    *list = (struct event_list){.capacity = list->capacity, .events = list->events};
    list->core_pmu_count = (uint32_t)max_u64(cores.count, 1);
    list->user_read_bit = cores.count && pmu_has(&cores.pmus[0], "format", "rdpmc");
}

/* One entry and what it comes to. */
struct entry {
    char text[EVENT_NAME_SIZE];
    struct core_pmus cores;
    struct event event; /* has no name for `time` */
    struct parser parser;
};

static void entry_init(struct entry *entry, bool unknown_is_for_device, struct event_error *error)
{
    core_pmus_find(&entry->cores);
    entry->parser = (struct parser){.text = entry->text,
                                    .cores = &entry->cores,
                                    .event = &entry->event,
                                    .error = error,
                                    .unknown_is_for_device = unknown_is_for_device};
}

static enum event_error_kind entry_resolve(struct entry *entry, const char *text, size_t length)
{
    text_copy(entry->text, min_u64(length + 1, sizeof entry->text), text);
    if (length >= sizeof entry->text) {
        text_copy(entry->text + 40, sizeof "...", "...");
        return parser_fail(&entry->parser, EVENT_ERROR_TOO_LONG,
                           "it has %zu bytes and the limit is %d; look for a missing comma or slash", length,
                           EVENT_NAME_SIZE - 1);
    }
    char *suffix = strstr(entry->text, DEVICE_SUFFIX);
    uint64_t device = 0;
    if (suffix && (suffix == entry->text || !text_to_u64(suffix + strlen(DEVICE_SUFFIX), &device)))
        return parser_fail(
            &entry->parser, EVENT_ERROR_BAD_DEVICE,
            "a device is one number, after the name and any modifier; write it as in cycles:u:device=0");
    if (suffix)
        *suffix = '\0';
    entry->event.name[0] = '\0';
    enum event_error_kind kind = strcmp(entry->text, "time") != 0 ? resolve_entry(&entry->parser) : EVENT_OK;
    entry->event.has_no_device = device >= EVENT_DEVICES_MAX;
    entry->event.devices = suffix && device < EVENT_DEVICES_MAX ? 1ULL << device : 0;
    return kind;
}

/* Returns the list's count if no event has this name. */
static uint32_t index_of(const struct event_list *list, const char *name)
{
    uint32_t index = 0;
    while (index < list->count && strcmp(list->events[index].name, name) != 0)
        index++;
    return index;
}

bool event_name_is_reserved(const char *name)
{
    return strcmp(name, "time") == 0 || strcmp(name, "energy") == 0 || text_starts_with(name, "energy:");
}

/* With name=, different events can have one name. */
static bool count_alike(const struct event *a, const struct event *b)
{
    bool alike = a->source == b->source && a->encoding_count == b->encoding_count &&
                 a->exclude_user == b->exclude_user && a->exclude_kernel == b->exclude_kernel &&
                 a->exclude_hypervisor == b->exclude_hypervisor && a->usage == b->usage;
    for (uint32_t i = 0; alike && i < a->encoding_count; i++) {
        const struct event_encoding *x = &a->encodings[i];
        const struct event_encoding *y = &b->encodings[i];
        alike = x->type == y->type && x->breakpoint_type == y->breakpoint_type && x->config == y->config &&
                x->config1 == y->config1 && x->config2 == y->config2;
    }
    return alike;
}

static enum event_error_kind fail_duplicate(const struct entry *entry)
{
    return parser_fail(&entry->parser, EVENT_ERROR_DUPLICATE,
                       "the name '%s' would be in the report twice; give each event a name of its own",
                       entry->event.name);
}

static enum event_error_kind share(struct event *known, const struct entry *entry)
{
    const struct event *event = &entry->event;
    if (!count_alike(known, event))
        return fail_duplicate(entry);
    if (known->has_no_device || event->has_no_device)
        known->devices |= event->devices;
    else
        known->devices = known->devices && event->devices ? known->devices | event->devices : 0;
    known->has_no_device &= event->has_no_device;
    for (size_t i = 0; i < ARRAY_SIZE(known->braces); i++)
        known->braces[i] |= event->braces[i];
    return EVENT_OK;
}

static enum event_error_kind add(struct event_list *list, struct entry *entry, event_set *named)
{
    uint32_t index = index_of(list, entry->event.name);
    bool is_new = index == list->count;
    if (is_new && !event_list_push(list))
        return parser_fail(&entry->parser, EVENT_ERROR_TOO_MANY,
                           "a list holds at most %d events; count the rest in another run", EVENTS_MAX);
    event_set_add(named, index);
    if (!is_new)
        return share(&list->events[index], entry);
    memcpy(&list->events[index], &entry->event, sizeof entry->event);
    return EVENT_OK;
}

static enum event_error_kind aim(struct entry *entry, const struct event_use *use)
{
    struct event *event = &entry->event;
    if (!text_append(event->name, sizeof event->name, ",", "%d,%d", use->pid, use->cpu))
        return parser_fail(&entry->parser, EVENT_ERROR_TOO_LONG,
                           "with its pid and cpu it is over the limit of %d bytes; shorten it with name=",
                           EVENT_NAME_SIZE - 1);
    event->has_target = true;
    event->pid = use->pid;
    event->cpu = use->cpu;
    /* The kernel's figures, and the other event of a ratio, are for the thread on any CPU. */
    if (event->source == EVENT_FROM_USAGE)
        event_set_unavailable(event, WARN_TARGET_NOT_POSSIBLE);
    event->usage = USAGE_NONE;
    memset(event->generic, 0, sizeof event->generic);
    return EVENT_OK;
}

static enum event_error_kind add_for_phases(struct event_list *list, struct entry *entry, event_set *named)
{
    if (entry->event.devices || entry->event.has_no_device)
        return parser_fail(&entry->parser, EVENT_ERROR_BAD_DEVICE,
                           "a phase covers the whole process; leave out :device=");
    uint32_t index = index_of(list, entry->event.name);
    if (index < list->count) {
        entry->event.devices = list->events[index].devices;
        entry->event.has_no_device = list->events[index].has_no_device;
    }
    entry->event.phases_only = true;
    enum event_error_kind kind = add(list, entry, named);
    if (!kind)
        list->events[index].for_phases = true;
    return kind;
}

/* A list while it is read. */
struct reader {
    struct event_list *list;     /* NULL only checks the spelling */
    const struct event_use *use; /* NULL outside --work-events and --phase-events */
    event_set *named;
    struct entries entries;
    struct entry entry;
    enum event_error_kind kind;
};

static enum event_error_kind add_entry(struct reader *reader, const char *text, size_t length)
{
    struct entry *entry = &reader->entry;
    const struct event_use *use = reader->use;
    enum event_error_kind kind = entry_resolve(entry, text, length);
    if (kind || !entry->event.name[0])
        return kind;
    if (event_name_is_reserved(entry->event.name))
        return fail_duplicate(entry);
    if (!reader->list)
        return EVENT_OK;
    if (use && entry->event.for_device)
        return parser_fail(&entry->parser, EVENT_ERROR_UNKNOWN_NAME,
                           "this is not a CPU event; give a device's counter with -e or -g");
    if (use && (use->pid != 0 || use->cpu != -1) && aim(entry, use))
        return entry->parser.error->kind;
    if (reader->list->brace_count > EVENT_BRACES_MAX)
        return parser_fail(&entry->parser, EVENT_ERROR_TOO_MANY,
                           "a list holds at most %d pairs of braces; count the rest in another run",
                           EVENT_BRACES_MAX);
    uint32_t pair = reader->list->brace_count - 1;
    if (reader->entries.is_in_braces)
        entry->event.braces[pair / MASK_BITS] = MASK_BIT(pair);
    return (use && use->for_phases ? add_for_phases : add)(reader->list, entry, reader->named);
}

static void add_match(void *context, const char *text)
{
    struct reader *reader = context;
    if (!reader->kind)
        reader->kind = add_entry(reader, text, strlen(text));
}

static enum event_error_kind read_list(struct reader *reader, const char *text, size_t length,
                                       bool unknown_is_for_device, struct event_error *error)
{
    struct entries *entries = &reader->entries;
    if (strspn(text, ENTRY_SPACE) >= length)
        return event_fail(
            error, EVENT_ERROR_EMPTY_LIST,
            "the event list is empty; name events as in task-clock,page-faults, or 'time' for none");
    *entries = (struct entries){.next = text, .end = text + length};
    entry_init(&reader->entry, unknown_is_for_device, error);
    reader->entry.parser.group_modifiers = entries->modifiers;
    for (unsigned number = 1; !reader->kind && entries_next(entries); number++) {
        if (!entries->length)
            return event_fail(error, EVENT_ERROR_EMPTY_ENTRY,
                              "entry %u of the event list is empty; remove the extra comma", number);
        if (reader->list)
            reader->list->brace_count += entries->opens_braces;
        if (!tracepoint_each_match(entries->text, entries->length, add_match, reader))
            reader->kind = add_entry(reader, entries->text, entries->length);
    }
    if (entries->problem)
        return parser_fail(&(struct parser){.text = entries->next, .error = error}, EVENT_ERROR_BRACES, "%s",
                           entries->problem);
    if (!reader->kind)
        error->message[0] = '\0';
    return error->kind = reader->kind;
}

enum event_error_kind event_list_merge(struct event_list *list, const char *text, bool unknown_is_for_device,
                                       event_set *named, struct event_error *error)
{
    *named = NO_EVENTS;
    return read_list(&(struct reader){.list = list, .named = named}, text, strlen(text),
                     unknown_is_for_device, error);
}

enum event_error_kind event_list_add(struct event_list *list, const char *text, size_t length,
                                     const struct event_use *use, event_set *named, struct event_error *error)
{
    return read_list(&(struct reader){.list = list, .use = use, .named = named}, text, length, false, error);
}

enum event_error_kind event_entry_check(const char *text, bool unknown_is_for_device,
                                        struct event_error *error)
{
    text += strspn(text, ENTRY_SPACE);
    if (!*text)
        return event_fail(error, EVENT_ERROR_EMPTY_ENTRY, "an event's name is empty; name one, or remove it");
    if (text[event_entry_length(text)] || strchr(text, ';'))
        return parser_fail(&(struct parser){.text = text, .error = error}, EVENT_ERROR_UNKNOWN_NAME,
                           "this is more than one name; give each event an entry of its own");
    return read_list(&(struct reader){0}, text, strlen(text), unknown_is_for_device, error);
}

uint32_t event_entry_find(const struct event_list *list, const struct entries *entries)
{
    struct event_error error;
    struct entry entry;
    entry_init(&entry, true, &error);
    entry.parser.group_modifiers = entries->modifiers;
    return entry_resolve(&entry, entries->text, entries->length) ? list->count
                                                                 : index_of(list, entry.event.name);
}
