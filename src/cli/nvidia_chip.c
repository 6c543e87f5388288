#include "cli/nvidia_chip.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/containers/heap.h"
#include "base/log.h"
#include "base/text/suggest.h"
#include "base/warnings/warning.h"
#include "devices/core/grouping.h"
#include "devices/cuda/metrics.h"
#include "events/groups/groups.h"

/* CUPTI takes a few milliseconds to work out a metric's passes. */
#define MAX_TRIED 200
#define NAME_WIDTH 56
#define UNIT_WIDTH 12

static void refuse_chip(const char *typed, const char *const *chips, size_t count)
{
    struct suggestion suggestion = {.typed = typed};
    AUTO_FREE char *names = NULL;
    for (size_t i = 0; i < count; i++) {
        suggest_offer(&suggestion, chips[i]);
        heap_append(&names, ", ", chips[i]);
    }
    /* H100 and A100 are products, on the chips GH100 and GA100. */
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(typed, chips[i] + 1) == 0)
            text_copy(suggestion.nearest, sizeof suggestion.nearest, chips[i]);
    if (suggestion.nearest[0])
        log_message("unknown chip '%s'; did you mean '%s'? CUPTI knows %s", typed, suggestion.nearest, names);
    else
        log_message("unknown chip '%s'; CUPTI knows %s", typed, names ? names : "none");
}

/* --chip is for machines with no driver, where not every release can be called. */
static bool cupti_crashes(void)
{
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        _exit(cuda_load_cupti((char[CUDA_CAUSE_SIZE]){0}) && cupti.GetVersion(&(uint32_t){0}));
    }
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && WIFSIGNALED(status);
}

/* Returns CUPTI's spelling of the chip, or NULL. */
static const char *find_chip(const char *typed)
{
    if (!cupti.path && cupti_crashes()) {
        log_message(
            "cannot use --chip: CUPTI crashes as it starts, as that of CUDA 13.2 does without NVIDIA's "
            "driver; set " CUPTI_VARIABLE " to the libcupti of another release");
        return NULL;
    }
    char cause[CUDA_CAUSE_SIZE];
    CUpti_Profiler_Host_GetSupportedChips_Params chips =
        CUPTI_PARAMS(Profiler_Host_GetSupportedChips, .pPriv = NULL);
    if (!cuda_load_cupti(cause) || !cuda_can_count(cause) ||
        !CUPTI_CALL(cause, ProfilerHostGetSupportedChips, &chips)) {
        log_message("cannot use --chip: %s", warning_text(cause, sizeof cause, cause));
        return NULL;
    }
    for (size_t i = 0; i < chips.numChips; i++)
        if (strcasecmp(typed, chips.ppChipNames[i]) == 0)
            return chips.ppChipNames[i];
    refuse_chip(typed, chips.ppChipNames, chips.numChips);
    return NULL;
}

struct metric_listing {
    const char *chip;
    const char *pattern;
    bool all;
    bool (*matches)(const char *pattern, const char *name);
    CUpti_Profiler_Host_Object *host;
    size_t count;
};

static void print_metric(struct metric_listing *listing, const char *name)
{
    if (!listing->count++)
        printf("%-*s  passes  %-*s  description\n", NAME_WIDTH, "metric", UNIT_WIDTH, "unit");
    char passes[24] = "?";
    if (cuda_metric_needs_patching(name)) {
        text_copy(passes, sizeof passes, "patch");
    } else if (listing->all || listing->count <= MAX_TRIED) {
        char cause[CUDA_CAUSE_SIZE];
        size_t count = cuda_passes(listing->chip, &name, event_set_with(NO_EVENTS, 0), cause);
        snprintf(passes, sizeof passes, count ? "%zu" : "none", count);
    }
    struct cuda_description description = cuda_describe(listing->host, name);
    printf("%-*s  %6s  %-*s  %.*s\n", NAME_WIDTH, name, passes, UNIT_WIDTH,
           description.unit[0] ? description.unit : "-", (int)strcspn(description.text, "\n"),
           description.text);
}

static void consider(void *context, const char *base, CUpti_MetricType type)
{
    struct metric_listing *listing = context;
    const char *usual = cuda_usual_suffix(type);
    CUpti_Profiler_Host_GetSubMetrics_Params suffixes = CUPTI_PARAMS(
        Profiler_Host_GetSubMetrics, .pHostObject = listing->host, .metricType = type, .pMetricName = base);
    bool every_suffix = listing->pattern && strchr(listing->pattern, '.');
    if (!every_suffix || cupti.ProfilerHostGetSubMetrics(&suffixes) != CUPTI_SUCCESS) {
        suffixes.ppSubMetrics = &usual;
        suffixes.numOfSubmetrics = 1;
    }
    for (size_t i = 0; i < suffixes.numOfSubmetrics; i++) {
        char name[EVENT_NAME_SIZE];
        snprintf(name, sizeof name, "%s%s", base, suffixes.ppSubMetrics[i]);
        if (!listing->pattern || listing->matches(listing->pattern, name))
            print_metric(listing, name);
    }
}

static void print_hints(const struct metric_listing *listing)
{
    if (!listing->count) {
        AUTO_FREE char *pattern = heap_escape(listing->pattern ? listing->pattern : "", TEXT_TERMINAL);
        char nearest[EVENT_NAME_SIZE];
        printf("No metric of %s matches '%s'.", listing->chip, pattern);
        if (cuda_suggest_metric(listing->host, pattern, nearest))
            printf(" Did you mean '%s'?", nearest);
        putchar('\n');
        return;
    }
    puts("\nergon counts the metrics that need 1 pass. A pattern with a '.' shows the other suffixes.");
    if (!listing->all && listing->count > MAX_TRIED)
        puts("For the passes marked '?', narrow the pattern or add --all.");
}

bool chip_list(const char *chip, const char *pattern, bool all,
               bool (*matches)(const char *pattern, const char *name))
{
    struct metric_listing listing = {
        .chip = find_chip(chip), .pattern = pattern, .all = all, .matches = matches};
    if (!listing.chip)
        return false;
    char cause[CUDA_CAUSE_SIZE];
    listing.host = cuda_host_open(listing.chip, cause);
    bool listed = listing.host && cuda_each_metric(listing.host, consider, &listing, cause);
    if (listed)
        print_hints(&listing);
    else
        log_message("cannot list the metrics of %s: %s", listing.chip,
                    warning_text(cause, sizeof cause, cause));
    cuda_host_close(listing.host);
    return listed;
}

struct metric_plan {
    const char *chip;
    const char *names[EVENTS_MAX];
    event_set wanted;
};

/* For free(). */
static char *join_names(const struct event_list *list, event_set events, const char *separator)
{
    char *names = NULL;
    EVENT_SET_EACH(i, &events)
        heap_append(&names, separator, list->events[i].name);
    return names;
}

static bool fits(void *context, const event_set *events)
{
    const struct metric_plan *plan = context;
    char cause[CUDA_CAUSE_SIZE];
    return cuda_passes(plan->chip, plan->names, *events, cause) == 1;
}

static bool all_are_countable(const struct metric_plan *plan)
{
    bool countable = true;
    EVENT_SET_EACH(i, &plan->wanted) {
        const char *name = plan->names[i];
        char cause[CUDA_CAUSE_SIZE];
        if (cuda_metric_is_countable(plan->chip, name, cause))
            continue;
        log_message("cannot count %s: %s", name, warning_text(cause, sizeof cause, cause));
        countable = false;
    }
    return countable;
}

static void refuse_group(const struct metric_plan *plan, const struct event_list *list, uint32_t group)
{
    event_set members = event_set_common(groups_written_members(list, group), plan->wanted);
    EVENT_SET_EACH(i, &plan->wanted)
        if (!list->events[i].written_groups)
            event_set_add(&members, i);
    char cause[CUDA_CAUSE_SIZE];
    AUTO_FREE char *names = join_names(list, members, ", ");
    log_message("group %u needs %zu passes on %s, and ergon never replays a kernel; split it, or give every "
                "metric with -e to have them packed: %s",
                group + 1, cuda_passes(plan->chip, plan->names, members, cause), plan->chip, names);
}

static bool print_groups(struct metric_plan *plan, const struct event_list *list)
{
    struct grouping grouping = {0};
    grouping_make(&grouping, list, &plan->wanted, fits, plan);
    for (uint32_t split = grouping.split; split; split &= split - 1)
        refuse_group(plan, list, (uint32_t)__builtin_ctz(split));
    if (!event_set_is_empty(&grouping.left_out))
        log_message("the metrics need more than %d groups on %s; count some in another run", EVENT_GROUPS_MAX,
                    plan->chip);
    if (grouping.split || !event_set_is_empty(&grouping.left_out))
        return false;
    printf("chip: %s\n", plan->chip);
    for (uint32_t group = 0; group < grouping.count; group++) {
        AUTO_FREE char *names = join_names(list, grouping.groups[group], ", ");
        printf("  group %u: %s\n", group + 1, names);
    }
    if (!grouping.count)
        puts("  kernels are only timed");
    return true;
}

bool chip_print_groups(const char *chip, const struct event_list *list)
{
    struct metric_plan plan = {.chip = find_chip(chip)};
    if (!plan.chip)
        return false;
    for (uint32_t i = 0; i < list->count; i++) {
        const struct event *event = &list->events[i];
        plan.names[i] = heap_copy(event->name, strcspn(event->name, ":"));
        if (event->for_device)
            event_set_add(&plan.wanted, i);
    }
    bool printed = all_are_countable(&plan) && print_groups(&plan, list);
    for (uint32_t i = 0; i < list->count; i++)
        free((char *)plan.names[i]);
    return printed;
}
