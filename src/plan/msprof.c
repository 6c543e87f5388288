/* The numbers are those of acl_prof.h in CANN 9.1.0. */
#include "plan/msprof.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "plan/range_list.h"

/* Named as for `msprof --aic-metrics`. */
const struct msprof_name msprof_metric_sets[] = {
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

static const struct msprof_name mask_bits[] = {
    {"acl-api", 0x1},         {"task-time", 0x2},
    {"aicore-metrics", 0x4},  {"aicpu", 0x8},
    {"l2cache", 0x10},        {"hccl-trace", 0x20},
    {"training-trace", 0x40}, {"msproftx", MSPROF_MASK_STAMPS},
    {"runtime-api", 0x100},   {0},
};

static const struct msprof_name *find_name(const struct msprof_name *table, const char *name)
{
    while (table->name && strcasecmp(table->name, name) != 0)
        table++;
    return table->name ? table : NULL;
}

const char *msprof_metrics_name(uint32_t metrics)
{
    const struct msprof_name *set = msprof_metric_sets;
    while (set->name && set->value != metrics)
        set++;
    return set->name;
}

static bool refuse_listing(char *cause, const char *wanted, const struct msprof_name *table)
{
    option_refuse(cause, "it takes %s", wanted);
    for (const struct msprof_name *entry = table; entry->name; entry++)
        text_append(cause, OPTION_CAUSE_SIZE, entry == table ? " " : ", ", "%s", entry->name);
    return false;
}

/* "none" needs no PCRE2. */
bool msprof_parse_spans(const struct option_spec *option, const char *text, void *field, char *cause)
{
    return strcmp(text, MSPROF_NO_SPANS) == 0 ? text_copy(field, option->size, text)
                                              : option_parse(option, text, field, cause);
}

bool msprof_parse_devices(const struct option_spec *option, const char *text, void *field, char *cause)
{
    (void)option;
    uint64_t *devices = field;
    *devices = 0;
    if (strcmp(text, "current") == 0)
        return true;
    static struct range_list list; /* too large for a stack that may be a small one */
    if (!range_list_parse(&list, &ranges_of_ranks, text, cause, OPTION_CAUSE_SIZE) || !list.count ||
        list.ranges[list.count - 1].last >= MSPROF_DEVICES_MAX)
        return option_refuse(cause, "it takes current, or ids from 0 to %d and ranges, as in 0,4-7",
                             MSPROF_DEVICES_MAX - 1);
    for (uint32_t device = 0; device < MSPROF_DEVICES_MAX; device++)
        *devices |= (uint64_t)range_list_has(&list, device) << device;
    return true;
}

bool msprof_parse_metrics(const struct option_spec *option, const char *text, void *field, char *cause)
{
    const struct msprof_name *set = find_name(msprof_metric_sets, text);
    uint64_t number = set ? set->value : 0;
    if (!set &&
        (!text_to_u64(text, &number) || number > UINT32_MAX || !msprof_metrics_name((uint32_t)number)))
        return refuse_listing(cause, "a number from 0 to 8, or one of", msprof_metric_sets);
    option_store_number(option, field, number);
    return true;
}

bool msprof_parse_mask(const struct option_spec *option, const char *text, void *field, char *cause)
{
    uint64_t mask = 0;
    do {
        text += strspn(text, " ");
        int length = (int)strcspn(text, ", ");
        char word[32];
        snprintf(word, sizeof word, "%.*s", length, text);
        const struct msprof_name *bit = find_name(mask_bits, word);
        uint64_t number = bit ? bit->value : 0;
        if ((size_t)length >= sizeof word || (!bit && !text_to_u64(word, &number)) || !number)
            return refuse_listing(cause, "a number other than 0, such as 0x8f, or a list of", mask_bits);
        mask |= number;
        text += length + strspn(text + length, " ");
        text += *text == ',';
    } while (*text);
    option_store_number(option, field, mask);
    return true;
}

/* The program may change its directory before the first run. */
bool msprof_parse_output(const struct option_spec *option, const char *text, void *field, char *cause)
{
    (void)option;
    struct stat status;
    int error = file_absolute_path(field, text);
    if (!error && stat(field, &status) != 0)
        error = errno == ENOENT ? 0 : -errno;
    else if (!error && !S_ISDIR(status.st_mode))
        error = -ENOTDIR;
    return !error || option_refuse(cause, "%s; choose another directory", file_error_text(error));
}
