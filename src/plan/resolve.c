/* From settings as the user wrote them to a plan. */
#include "plan/plan.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/proc.h"
#include "base/text.h"
#include "events/counters/seccomp.h"
#include "events/groups/groups.h"
#include "plan/quantity.h"

/* Every option gets its value or its default, even after one that is wrong; `error` is the first one's. */
static bool set_options(struct plan *plan, const struct plan_settings *settings, char *error,
                        size_t error_size)
{
    bool are_sound = true;
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        const struct option_spec *option = &plan_options[i];
        char message[OPTION_ERROR_SIZE];
        if (!plan_option_applies(settings, option))
            continue;
        const char *text = settings->of[i] ? settings->of[i] : option->preset;
        if (!text || option_set(option, text, plan, message))
            continue;
        if (are_sound)
            text_copy(error, error_size, message);
        are_sound = false;
        if (option->preset)
            option_set(option, option->preset, plan, message);
        if (option->part_of)
            option_set(&plan_options[option->part_of], "0", plan, message);
    }
    return are_sound;
}

/* The defaults that depend on other options. */
static void set_derived(struct plan *plan, const struct plan_settings *settings)
{
    plan->has_seed = settings->seed != NULL;
    if (!plan->interval)
        plan->interval = plan->rotate == ROTATE_SEQUENCE;
    /* The archiver drops whole segments, so a run must have room for several. */
    uint64_t share = plan->max_bytes ? plan->max_bytes / 16 : SEGMENT_BYTES_DEFAULT;
    if (!plan->segment_bytes)
        plan->segment_bytes = max_u64(min_u64(share, SEGMENT_BYTES_DEFAULT), SEGMENT_BYTES_LEAST);
}

static bool resolve_buffer_directory(struct plan *plan, const char *requested, char *error, size_t error_size)
{
    if (!requested)
        return true;
    int result = file_absolute_path(plan->buffer_directory, requested);
    if (!result)
        result = file_make_directories(plan->buffer_directory);
    if (!result && access(plan->buffer_directory, W_OK | X_OK) != 0)
        result = -errno;
    if (!result)
        return true;
    plan->buffer_directory[0] = '\0';
    return text_fail(error, error_size, "cannot keep buffers in %s: %s", requested, file_error_text(result));
}

static bool events_suit_process_scope(const struct event_list *list, char *error, size_t error_size)
{
    for (uint32_t i = 0; i < list->count; i++)
        if (list->events[i].devices)
            return text_fail(
                error, error_size,
                "--scope process counts all threads together, so %s cannot be for only some; leave out "
                ":device=",
                list->events[i].name);
    return !list->group_count ||
           text_fail(
               error, error_size,
               "--scope process cannot rotate groups, and these events need %u to fit the hardware; count "
               "some in another run",
               list->group_count);
}

static bool resolve_events(struct plan *plan, const struct plan_settings *settings, char *error,
                           size_t error_size)
{
    if (plan->process_scope && plan->groups)
        return text_fail(
            error, error_size,
            "--scope process cannot rotate groups, since all threads share its counters; give the events "
            "with -e in place of -g");
    struct written_events written = {
        .events = settings->listed_events,
        .groups = settings->groups,
        .work_events = settings->work_events,
        .phase_events = settings->phase_events,
        .unknown_is_for_device = settings->unknown_is_for_device,
        .exclude_kernel = plan->exclude_kernel,
    };
    struct event_error cause;
    if (groups_resolve(&plan->events, &written, &cause))
        return text_fail(error, error_size, "%s", cause.message);
    return !plan->process_scope || events_suit_process_scope(&plan->events, error, error_size);
}

static void measure_time_only(struct plan *plan)
{
    plan->process_scope = false;
    plan->events.count = plan->events.group_count = plan->events.written_group_count = 0;
    plan->rotate = ROTATE_BALANCED;
    plan->interval = 0;
    plan->has_seed = false;
    plan->include[0] = plan->exclude[0] = '\0';
    plan->iterations.count = 0;
}

bool plan_resolve(struct plan *plan, const struct plan_settings *settings, char *error, size_t error_size)
{
    event_list_init(&plan->events);
    plan->seccomp_filters = seccomp_tried_filters();
    clock_namespace_offset(&plan->clock_offset_ns);
    plan->pid_namespace = proc_pid_namespace();
    bool are_sound = set_options(plan, settings, error, error_size);
    set_derived(plan, settings);
    if (!are_sound)
        plan->buffer_directory[0] = '\0';
    if (are_sound && resolve_buffer_directory(plan, settings->buffer_directory, error, error_size) &&
        resolve_events(plan, settings, error, error_size))
        return true;
    measure_time_only(plan);
    return false;
}
