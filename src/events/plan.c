#include "events/plan.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "events/parse.h"
#include "events/prove.h"
#include "format/layout.h"

const char *const counter_read_names[] = {"auto", "user", "syscall", NULL};
const char *const plan_clock_names[] = {"auto", "monotonic", NULL};

static const char *variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value && value[0] ? value : NULL;
}

struct plan_settings plan_settings_from_environment(void)
{
    return (struct plan_settings){
        .output = variable("ERGON_OUTPUT"),
        .events = variable("ERGON_EVENTS"),
        .counter_read = variable("ERGON_COUNTER_READ"),
        .clock = variable("ERGON_CLOCK"),
        .buffer_directory = variable("ERGON_BUFFER_DIR"),
    };
}

/* Returns the index of `value` in `names`, 0 for NULL, or -1. */
static int choose(const char *value, const char *const *names)
{
    for (int i = 0; names[i]; i++)
        if (!value || strcmp(value, names[i]) == 0)
            return i;
    return -1;
}

static bool resolve_buffer_directory(struct plan *plan, const char *requested, char *error, size_t error_size)
{
    int result = file_absolute_path(plan->buffer_directory, requested);
    if (!result)
        result = file_make_directories(plan->buffer_directory);
    if (!result && access(plan->buffer_directory, W_OK | X_OK) != 0)
        result = -errno;
    if (!result)
        return true;
    plan->buffer_directory[0] = '\0';
    snprintf(error, error_size, "cannot keep buffers in %s: %s", requested, file_error_text(result));
    return false;
}

static bool resolve_events(struct event_list *list, const char *text, char *error, size_t error_size)
{
    if (!text) {
        event_list_default(list);
        return true;
    }
    struct event_error cause;
    if (event_list_parse(list, text, &cause) != EVENT_OK) {
        list->count = 0;
        text_copy(error, error_size, cause.message);
        return false;
    }
    event_list_prove(list);
    return true;
}

bool plan_resolve(struct plan *plan, const struct plan_settings *settings, char *error, size_t error_size)
{
    event_list_init(&plan->events);
    int counter_read = choose(settings->counter_read, counter_read_names);
    if (counter_read < 0) {
        snprintf(error, error_size,
                 "--counter-read (ERGON_COUNTER_READ) cannot be '%s'; it takes auto, user or syscall",
                 settings->counter_read);
        return false;
    }
    int clock = choose(settings->clock, plan_clock_names);
    if (clock < 0) {
        snprintf(error, error_size, "--clock (ERGON_CLOCK) cannot be '%s'; it takes auto or monotonic",
                 settings->clock);
        return false;
    }
    plan->counter_read = counter_read;
    plan->clock = clock;
    if (settings->buffer_directory &&
        !resolve_buffer_directory(plan, settings->buffer_directory, error, error_size))
        return false;
    return resolve_events(&plan->events, settings->events, error, error_size);
}

int plan_create_run(struct plan *plan, const char *output, char *error, size_t error_size)
{
    int result = layout_create_run(output, plan->run_directory, &plan->run_id);
    if (result == -EEXIST)
        snprintf(
            error, error_size,
            "%s holds another run, and a run is never overwritten; remove it or choose another directory",
            output ? output : plan->run_directory);
    else if (result)
        snprintf(error, error_size,
                 "cannot create a run in %s: %s; choose a directory with -o (ERGON_OUTPUT)",
                 output ? output : LAYOUT_DEFAULT_PARENT, file_error_text(result));
    return result;
}

static bool fails_alike(const struct event *a, const struct event *b)
{
    return a->source == EVENT_UNAVAILABLE && b->source == EVENT_UNAVAILABLE && strcmp(a->note, b->note) == 0;
}

bool plan_log_unavailable(const struct plan *plan)
{
    const struct event *events = plan->events.events;
    uint64_t logged = 0;
    for (uint32_t i = 0; i < plan->events.count; i++) {
        char names[1024] = "";
        for (uint32_t j = i; j < plan->events.count; j++) {
            if (logged >> j & 1 || !fails_alike(&events[i], &events[j]))
                continue;
            size_t length = strlen(names);
            snprintf(names + length, sizeof names - length, "%s%s", length ? ", " : "", events[j].name);
            logged |= 1ULL << j;
        }
        if (names[0])
            log_message("cannot count %s: %s", names, events[i].note);
    }
    return logged != 0;
}

int plan_record_events(const struct plan *plan, struct meta_writer *meta)
{
    struct meta_schedule schedule = {
        .pass = plan->pass,
        .group_count = plan->events.group_count,
        .in_sequence = plan->rotate == ROTATE_SEQUENCE,
        .interval = plan->interval,
        .seed = plan_seed(plan),
        .picks_iterations = plan->iterations.count != 0,
    };
    int error = meta_write(meta, &(struct meta_entry){.kind = BLOCK_SCHEDULE, .schedule = schedule});
    for (uint32_t i = 0; i < plan->events.count && !error; i++) {
        const struct event *event = &plan->events.events[i];
        struct meta_event stored = {
            .index = i,
            .available = event->source != EVENT_UNAVAILABLE,
            .on_core_pmu = event->class == EVENT_HARDWARE,
            .name = event->name,
            .generic = event->generic,
            .note = event->note,
            .groups = event->groups,
        };
        error = meta_write(meta, &(struct meta_entry){.kind = BLOCK_EVENT, .event = stored});
    }
    return error;
}
