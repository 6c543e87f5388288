/* From settings as the user wrote them to a plan. */
#include "plan/plan.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text/boolean.h"
#include "base/text/filter.h"
#include "base/text/text.h"
#include "events/counters/seccomp.h"
#include "events/groups/groups.h"
#include "plan/quantity.h"

const char *const counter_read_names[] = {"auto", "user", "syscall", NULL};
const char *const plan_clock_names[] = {"auto", "monotonic", NULL};
const char *const rotate_names[] = {"balanced", "sequence", NULL};
const char *const scope_names[] = {"thread", "process", NULL};

const char *plan_variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value && value[0] ? value : NULL;
}

struct plan_settings plan_settings_from_environment(void)
{
    return (struct plan_settings){
        .output = plan_variable("ERGON_OUTPUT"),
        .events = plan_variable("ERGON_EVENTS"),
        .counter_read = plan_variable("ERGON_COUNTER_READ"),
        .clock = plan_variable("ERGON_CLOCK"),
        .buffer_directory = plan_variable("ERGON_BUFFER_DIR"),
        .groups = plan_variable("ERGON_GROUPS"),
        .interval = plan_variable("ERGON_INTERVAL"),
        .rotate = plan_variable("ERGON_ROTATE"),
        .seed = plan_variable("ERGON_SEED"),
        .include = plan_variable("ERGON_INCLUDE"),
        .exclude = plan_variable("ERGON_EXCLUDE"),
        .iterations = plan_variable("ERGON_ITERATIONS"),
        .scope = plan_variable("ERGON_SCOPE"),
        .work_events = plan_variable("ERGON_WORK_EVENTS"),
        .phase_events = plan_variable("ERGON_PHASE_EVENTS"),
        .ranks = plan_variable("ERGON_RANKS"),
        .segment_size = plan_variable("ERGON_SEGMENT_SIZE"),
        .segment_age = plan_variable("ERGON_SEGMENT_AGE"),
        .msprof = msprof_settings_from_environment(),
        .exclude_kernel = switch_variable_is_on("ERGON_EXCLUDE_KERNEL"),
        .start_paused = switch_variable_is_on("ERGON_START_PAUSED"),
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

static bool resolve_recording(struct plan *plan, const struct plan_settings *settings, char *error,
                              size_t error_size)
{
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
    return !settings->buffer_directory ||
           resolve_buffer_directory(plan, settings->buffer_directory, error, error_size);
}

static bool resolve_segments(struct plan *plan, const struct plan_settings *settings, char *error,
                             size_t error_size)
{
    /* The archiver drops whole segments, so a run must have room for several. */
    uint64_t share = settings->max_bytes ? settings->max_bytes / 16 : SEGMENT_BYTES_DEFAULT;
    plan->segment_bytes = max_u64(min_u64(share, SEGMENT_BYTES_DEFAULT), SEGMENT_BYTES_LEAST);
    plan->segment_age_ns = SEGMENT_AGE_DEFAULT_NS;
    return quantity_parse(QUANTITY_SEGMENT_SIZE, settings->segment_size, &plan->segment_bytes, error,
                          error_size) &&
           quantity_parse(QUANTITY_SEGMENT_AGE, settings->segment_age, &plan->segment_age_ns, error,
                          error_size);
}

static bool resolve_rotation(struct plan *plan, const struct plan_settings *settings, char *error,
                             size_t error_size)
{
    int rotate = choose(settings->rotate, rotate_names);
    if (rotate < 0) {
        snprintf(error, error_size, "--rotate (ERGON_ROTATE) cannot be '%s'; it takes balanced or sequence",
                 settings->rotate);
        return false;
    }
    uint64_t interval = rotate == ROTATE_SEQUENCE;
    if (settings->interval &&
        (!text_to_u64(settings->interval, &interval) || !interval || interval > UINT32_MAX)) {
        snprintf(error, error_size,
                 "--interval (ERGON_INTERVAL) cannot be '%s'; it takes a whole number of calls, from 1 to "
                 "%" PRIu32,
                 settings->interval, UINT32_MAX);
        return false;
    }
    if (settings->seed && !text_to_u64(settings->seed, &plan->seed)) {
        snprintf(error, error_size,
                 "--seed (ERGON_SEED) cannot be '%s'; it takes a whole number from 0 to %" PRIu64,
                 settings->seed, UINT64_MAX);
        return false;
    }
    plan->rotate = rotate;
    plan->interval = (uint32_t)interval;
    plan->has_seed = settings->seed != NULL;
    return true;
}

static bool resolve_pattern(char kept[PLAN_PATTERN_SIZE], const char *pattern, const char *option,
                            char *error, size_t error_size)
{
    if (!pattern || !pattern[0])
        return true;
    if (!text_copy(kept, PLAN_PATTERN_SIZE, pattern)) {
        snprintf(error, error_size, "%s has %zu bytes and the limit is %d; shorten the pattern", option,
                 strlen(pattern), PLAN_PATTERN_SIZE - 1);
        return false;
    }
    char cause[256];
    struct filter *filter = filter_compile(pattern, cause, sizeof cause);
    if (!filter) {
        snprintf(error, error_size, "%s cannot use the regular expression '%.200s': %s", option, pattern,
                 cause);
        return false;
    }
    filter_free(filter);
    return true;
}

static bool resolve_filters(struct plan *plan, const struct plan_settings *settings, char *error,
                            size_t error_size)
{
    char cause[256];
    if (settings->iterations &&
        !iterations_parse(&plan->iterations, settings->iterations, cause, sizeof cause)) {
        snprintf(error, error_size, "--iterations (ERGON_ITERATIONS) cannot be '%.200s': %s",
                 settings->iterations, cause);
        return false;
    }
    return resolve_pattern(plan->include, settings->include, "--include (ERGON_INCLUDE)", error,
                           error_size) &&
           resolve_pattern(plan->exclude, settings->exclude, "--exclude (ERGON_EXCLUDE)", error, error_size);
}

static bool resolve_events(struct event_list *list, const struct plan_settings *settings, char *error,
                           size_t error_size)
{
    struct written_events written = {
        .events = settings->events,
        .groups = settings->groups,
        .work_events = settings->work_events,
        .phase_events = settings->phase_events,
        .holds_unknown_names = settings->holds_unknown_names,
        .exclude_kernel = settings->exclude_kernel,
    };
    struct event_error cause;
    if (groups_resolve(list, &written, &cause) == EVENT_OK)
        return true;
    text_copy(error, error_size, cause.message);
    return false;
}

static bool resolve_scope(struct plan *plan, const struct plan_settings *settings, char *error,
                          size_t error_size)
{
    int scope = choose(settings->scope, scope_names);
    if (scope < 0) {
        snprintf(error, error_size, "--scope (ERGON_SCOPE) cannot be '%s'; it takes thread or process",
                 settings->scope);
        return false;
    }
    plan->process_scope = scope;
    if (!plan->process_scope || !settings->groups)
        return true;
    snprintf(error, error_size,
             "--scope process cannot rotate groups, since all threads share its counters; give the events "
             "with -e in place of -g");
    return false;
}

static bool events_suit_scope(const struct plan *plan, char *error, size_t error_size)
{
    if (!plan->process_scope)
        return true;
    for (uint32_t i = 0; i < plan->events.count; i++) {
        if (plan->events.events[i].devices) {
            snprintf(error, error_size,
                     "--scope process counts all threads together, so %s cannot be for only some; leave out "
                     ":device=",
                     plan->events.events[i].name);
            return false;
        }
    }
    if (plan->events.group_count)
        snprintf(error, error_size,
                 "--scope process cannot rotate groups, and these events need %u to fit the hardware; count "
                 "some in another run",
                 plan->events.group_count);
    return !plan->events.group_count;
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
    plan->pid_namespace = file_pid_namespace();
    plan->max_bytes = settings->max_bytes;
    plan->start_paused = settings->start_paused;
    plan->exclude_kernel = settings->exclude_kernel;
    if (resolve_segments(plan, settings, error, error_size) &&
        msprof_resolve(&plan->msprof, &settings->msprof, error, error_size) &&
        rank_list_parse(&plan->ranks, settings->ranks, error, error_size) &&
        resolve_recording(plan, settings, error, error_size) &&
        resolve_scope(plan, settings, error, error_size) &&
        resolve_rotation(plan, settings, error, error_size) &&
        resolve_filters(plan, settings, error, error_size) &&
        resolve_events(&plan->events, settings, error, error_size) &&
        events_suit_scope(plan, error, error_size))
        return true;
    measure_time_only(plan);
    return false;
}
