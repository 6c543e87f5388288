#include "events/names/target.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define CPU_DIRECTORY "/sys/devices/system/cpu"
#define QUOTED_MAX 80

/* A part of the list, without the white space around it. `start` is NULL once the parts have run out. */
struct piece {
    const char *start;
    size_t length;
};

struct reader {
    struct event_list *list;
    bool for_phases;
    event_set *named;
    struct event_error *error;
    struct piece entry;
    unsigned number;
};

bool target_list_is_empty(const char *text)
{
    return !text || !text[strspn(text, ENTRY_SPACE ";")];
}

static struct piece trim(struct piece piece)
{
    for (; piece.length && strchr(ENTRY_SPACE, piece.start[0]); piece.length--)
        piece.start++;
    while (piece.length && strchr(ENTRY_SPACE, piece.start[piece.length - 1]))
        piece.length--;
    return piece;
}

/* Takes `length` bytes and a separator off the front of `rest`. */
static struct piece take(struct piece *rest, size_t length)
{
    struct piece taken = {rest->start, min_u64(length, rest->length)};
    *rest = length < rest->length ? trim((struct piece){rest->start + length + 1, rest->length - length - 1})
                                  : (struct piece){0};
    return trim(taken);
}

static struct piece take_entry(struct piece *rest)
{
    return take(rest, strcspn(rest->start, ";"));
}

static struct piece take_field(struct piece *rest)
{
    return rest->start ? take(rest, event_entry_length(rest->start)) : *rest;
}

static bool is_number(struct piece field)
{
    size_t sign = field.length && strchr("+-", field.start[0]);
    return field.length > sign && strspn(field.start + sign, "0123456789") == field.length - sign;
}

static bool has_numbers(struct piece rest)
{
    while (rest.start)
        for (struct piece entry = take_entry(&rest); entry.start;)
            if (is_number(take_field(&entry)))
                return true;
    return false;
}

static int quoted_length(struct piece piece)
{
    return (int)min_u64(piece.length, QUOTED_MAX);
}

PRINTF_LIKE(3)
static enum event_error_kind fail(const struct reader *reader, enum event_error_kind kind, const char *format,
                                  ...)
{
    /* An argument may be the old message. */
    struct event_error error = {.kind = kind};
    size_t used = (size_t)snprintf(error.message, sizeof error.message, "entry %u ('%.*s'): ", reader->number,
                                   quoted_length(reader->entry), reader->entry.start);
    FORMAT_VARARGS(vsnprintf, error.message + used, sizeof error.message - used, format);
    *reader->error = error;
    return kind;
}

static enum event_error_kind read_number(const struct reader *reader, struct piece field, const char *name,
                                         const char *advice, int32_t *number)
{
    if (!field.length)
        return fail(reader, EVENT_ERROR_BAD_TARGET,
                    "the %s field is missing; write name,pid,cpu, as in PERF_COUNT_HW_CPU_CYCLES,0,-1", name);
    bool is_valid = is_number(field);
    int64_t value = 0;
    for (size_t i = !!strchr("+-", field.start[0]); is_valid && i < field.length; i++) {
        value = 10 * value + (field.start[i] - '0');
        is_valid = value <= (field.start[0] == '-' ? 1 : INT32_MAX);
    }
    if (!is_valid)
        return fail(reader, EVENT_ERROR_BAD_TARGET, "the %s field cannot be '%.*s'; it takes %s", name,
                    quoted_length(field), field.start, advice);
    *number = (int32_t)(field.start[0] == '-' ? -value : value);
    return EVENT_OK;
}

/* Without sysfs, opening the event will tell. */
static bool cpu_exists(int32_t cpu)
{
    char path[sizeof CPU_DIRECTORY "/cpu-2147483648"];
    snprintf(path, sizeof path, CPU_DIRECTORY "/cpu%d", cpu);
    return access(path, F_OK) == 0 || access(CPU_DIRECTORY "/cpu0", F_OK) != 0;
}

static enum event_error_kind check_target(const struct reader *reader, const struct event_use *use)
{
    if (use->pid == -1 && use->cpu == -1)
        return fail(reader, EVENT_ERROR_BAD_TARGET,
                    "the pid and cpu fields cannot both be -1; give pid 0 for this program, or name a CPU");
    if (use->pid > 0 && kill(use->pid, 0) != 0 && errno == ESRCH)
        return fail(reader, EVENT_ERROR_BAD_TARGET,
                    "the pid field is %d, and there is no such process; give 0 for this program", use->pid);
    if (use->cpu >= 0 && !cpu_exists(use->cpu))
        return fail(reader, EVENT_ERROR_BAD_TARGET,
                    "the cpu field is %d, and there is no such CPU; see 'lscpu', or give -1 for any",
                    use->cpu);
    return EVENT_OK;
}

static enum event_error_kind read_targeted(struct reader *reader)
{
    struct piece rest = reader->entry;
    struct piece name = take_field(&rest);
    struct event_use use = {.for_phases = reader->for_phases};
    if (!name.length || is_number(name))
        return fail(reader, EVENT_ERROR_EMPTY_ENTRY,
                    "the name field is missing; write name,pid,cpu, as in PERF_COUNT_HW_CPU_CYCLES,0,-1");
    if (read_number(reader, take_field(&rest), "pid", "0 for this program, a process's id, or -1 for all",
                    &use.pid) ||
        read_number(reader, take_field(&rest), "cpu", "a CPU's number, or -1 for any", &use.cpu))
        return reader->error->kind;
    if (rest.start)
        return fail(reader, EVENT_ERROR_BAD_TARGET,
                    "there is more after the cpu field; separate entries with ';'");
    if (check_target(reader, &use))
        return reader->error->kind;
    if (event_list_add(reader->list, name.start, name.length, &use, reader->named, reader->error))
        return fail(reader, reader->error->kind, "in the name field: %s", reader->error->message);
    return EVENT_OK;
}

static enum event_error_kind read_plain(struct reader *reader)
{
    struct event_use use = {.cpu = -1, .for_phases = reader->for_phases};
    for (struct piece rest = reader->entry; rest.start;) {
        struct piece name = take_field(&rest);
        if (name.length &&
            event_list_add(reader->list, name.start, name.length, &use, reader->named, reader->error))
            return fail(reader, reader->error->kind, "%s", reader->error->message);
    }
    return EVENT_OK;
}

enum event_error_kind target_list_merge(struct event_list *list, const char *text, bool for_phases,
                                        event_set *named, struct event_error *error)
{
    *named = NO_EVENTS;
    struct reader reader = {.list = list, .for_phases = for_phases, .named = named, .error = error};
    struct piece rest = trim((struct piece){text, strlen(text)});
    bool is_targeted = has_numbers(rest);
    enum event_error_kind kind = EVENT_OK;
    while (rest.start && !kind) {
        reader.entry = take_entry(&rest);
        reader.number++;
        if (reader.entry.length)
            kind = is_targeted ? read_targeted(&reader) : read_plain(&reader);
    }
    return error->kind = kind;
}

static size_t plain_length(const struct event *event)
{
    size_t length = strlen(event->name);
    for (unsigned commas = 0; event->has_target && commas < 2;)
        commas += event->name[--length] == ',';
    return length;
}

static bool plain_name_clashes(const struct event_list *list, const struct event *event)
{
    size_t length = plain_length(event);
    for (const struct event *other = list->events; other < list->events + list->count; other++)
        if (other != event && memcmp(other->name, event->name, length) == 0 && plain_length(other) == length)
            return true;
    return false;
}

void target_shorten_names(struct event_list *list)
{
    event_set unique = EVENTS_WHERE(list, event, event->has_target && !plain_name_clashes(list, event));
    EVENT_SET_EACH(i, &unique) {
        size_t length = plain_length(&list->events[i]);
        memset(list->events[i].name + length, 0, EVENT_NAME_SIZE - length);
    }
}
