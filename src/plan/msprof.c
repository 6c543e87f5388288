/* The numbers are those of acl_prof.h in CANN 9.1.0. */
#include "plan/msprof.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text/boolean.h"
#include "base/text/filter.h"
#include "base/text/text.h"
#include "plan/plan.h"

#define DEFAULT_METRICS 1
#define DEFAULT_MASK 0x8f
#define CAUSE_SIZE 384

struct named {
    const char *name;
    uint64_t value;
};

/* Named as for `msprof --aic-metrics`. */
static const struct named metric_sets[] = {
    {"ArithmeticUtilization", 0},
    {"PipeUtilization", 1},
    {"Memory", 2},
    {"MemoryL0", 3},
    {"ResourceConflictRatio", 4},
    {"MemoryUB", 5},
    {"L2Cache", 6},
    {"PipelineExecuteUtilization", 7},
    {"MemoryAccess", 8},
    {"none", 0xff},
    {0},
};

static const struct named mask_bits[] = {
    {"acl-api", 0x1},         {"task-time", 0x2},
    {"aicore-metrics", 0x4},  {"aicpu", 0x8},
    {"l2cache", 0x10},        {"hccl-trace", 0x20},
    {"training-trace", 0x40}, {"msproftx", MSPROF_MASK_STAMPS},
    {"runtime-api", 0x100},   {0},
};

static const struct named *find_name(const struct named *table, const char *name)
{
    while (table->name && strcasecmp(table->name, name) != 0)
        table++;
    return table->name ? table : NULL;
}

const char *msprof_metrics_name(uint32_t metrics)
{
    const struct named *set = metric_sets;
    while (set->name && set->value != metrics)
        set++;
    return set->name;
}

static bool refuse_listing(char *cause, const char *wanted, const struct named *table)
{
    size_t length = (size_t)snprintf(cause, CAUSE_SIZE, "it takes %s", wanted);
    for (const struct named *entry = table; entry->name; entry++)
        length += (size_t)snprintf(cause + length, CAUSE_SIZE - length, "%s%s", entry == table ? " " : ", ",
                                   entry->name);
    return false;
}

static bool parse_spans(struct msprof_plan *plan, const char *text, char *cause)
{
    if (!text_copy(plan->spans, sizeof plan->spans, text)) {
        snprintf(cause, CAUSE_SIZE, "the limit is %d bytes; shorten the pattern", MSPROF_PATTERN_SIZE - 1);
        return false;
    }
    if (strcmp(text, MSPROF_NO_SPANS) == 0)
        return true;
    struct filter *filter = filter_compile(text, cause, CAUSE_SIZE);
    bool compiled = filter != NULL;
    filter_free(filter);
    return compiled;
}

static bool parse_devices(struct msprof_plan *plan, const char *text, char *cause)
{
    plan->devices = 0;
    if (strcmp(text, "current") == 0)
        return true;
    struct rank_list list;
    if (!rank_list_parse(&list, text, cause, CAUSE_SIZE) || !list.count ||
        list.ranges[list.count - 1].last >= MSPROF_DEVICES_MAX) {
        snprintf(cause, CAUSE_SIZE, "it takes current, or ids from 0 to %d and ranges, as in 0,4-7",
                 MSPROF_DEVICES_MAX - 1);
        return false;
    }
    for (uint32_t device = 0; device < MSPROF_DEVICES_MAX; device++)
        plan->devices |= (uint64_t)rank_list_has(&list, device) << device;
    return true;
}

static bool parse_metrics(struct msprof_plan *plan, const char *text, char *cause)
{
    const struct named *set = find_name(metric_sets, text);
    uint64_t number = set ? set->value : 0;
    if (!set &&
        (!text_to_u64(text, &number) || number > UINT32_MAX || !msprof_metrics_name((uint32_t)number)))
        return refuse_listing(cause, "a number from 0 to 8, or one of", metric_sets);
    plan->metrics = (uint32_t)number;
    return true;
}

static bool parse_mask(struct msprof_plan *plan, const char *text, char *cause)
{
    plan->mask = 0;
    do {
        text += strspn(text, " ");
        int length = (int)strcspn(text, ", ");
        char word[32];
        snprintf(word, sizeof word, "%.*s", length, text);
        const struct named *bit = find_name(mask_bits, word);
        uint64_t number = bit ? bit->value : 0;
        if ((size_t)length >= sizeof word || (!bit && !text_to_u64(word, &number)) || !number)
            return refuse_listing(cause, "a number other than 0, such as 0x8f, or a list of", mask_bits);
        plan->mask |= number;
        text += length + strspn(text + length, " ");
        text += *text == ',';
    } while (*text);
    return true;
}

/* The program may change its directory before the first run. */
static bool parse_output(struct msprof_plan *plan, const char *text, char *cause)
{
    struct stat status;
    int error = file_absolute_path(plan->output, text);
    if (!error && stat(plan->output, &status) != 0)
        error = errno == ENOENT ? 0 : -errno;
    else if (!error && !S_ISDIR(status.st_mode))
        error = -ENOTDIR;
    snprintf(cause, CAUSE_SIZE, "%s; choose another directory", file_error_text(error));
    return !error;
}

static const struct {
    const char *flag;
    const char *variable;
    bool (*parse)(struct msprof_plan *plan, const char *text, char *cause);
} options[MSPROF_OPTION_COUNT] = {
    [MSPROF_SPANS] = {"--msprof-spans", "ERGON_MSPROF_SPANS", parse_spans},
    [MSPROF_DEVICES] = {"--msprof-devices", "ERGON_MSPROF_DEVICES", parse_devices},
    [MSPROF_METRICS] = {"--msprof-metrics", "ERGON_MSPROF_METRICS", parse_metrics},
    [MSPROF_MASK] = {"--msprof-mask", "ERGON_MSPROF_MASK", parse_mask},
    [MSPROF_OUTPUT] = {"--msprof-output", "ERGON_MSPROF_OUTPUT", parse_output},
};

struct msprof_settings msprof_settings_from_environment(void)
{
    struct msprof_settings settings = {.on = switch_variable_is_on("ERGON_MSPROF")};
    for (size_t i = 0; i < MSPROF_OPTION_COUNT; i++)
        settings.of[i] = plan_variable(options[i].variable);
    return settings;
}

bool msprof_parse(struct msprof_plan *plan, enum msprof_option option, const char *text, char *error,
                  size_t error_size)
{
    char cause[CAUSE_SIZE];
    if (options[option].parse(plan, text, cause))
        return true;
    snprintf(error, error_size, "%s (%s) cannot be '%.200s': %s", options[option].flag,
             options[option].variable, text, cause);
    return false;
}

bool msprof_resolve(struct msprof_plan *plan, const struct msprof_settings *settings, char *error,
                    size_t error_size)
{
    if (!settings->on)
        return true;
    plan->metrics = DEFAULT_METRICS;
    plan->mask = DEFAULT_MASK;
    for (int i = 0; i < MSPROF_OPTION_COUNT; i++)
        if (settings->of[i] && !msprof_parse(plan, i, settings->of[i], error, error_size))
            return false;
    plan->on = true;
    return true;
}
