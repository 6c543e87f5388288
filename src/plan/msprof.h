/* What a plan asks of CANN's profiler. Each parser returns false with the cause in `error`. */
#ifndef ERGON_PLAN_MSPROF_H
#define ERGON_PLAN_MSPROF_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MSPROF_DEVICES_MAX 64
#define MSPROF_PATTERN_SIZE 1024
#define MSPROF_NO_SPANS "none"

/* In the run. Readers and the archiver enter only hosts' directories. */
#define MSPROF_DEFAULT_OUTPUT "msprof"

/* ACL_PROF_MSPROFTX */
#define MSPROF_MASK_STAMPS 0x80

enum msprof_option {
    MSPROF_SPANS,
    MSPROF_DEVICES,
    MSPROF_METRICS,
    MSPROF_MASK,
    MSPROF_OUTPUT,
    MSPROF_OPTION_COUNT,
};

/* As the user wrote them; NULL for the default. */
struct msprof_settings {
    bool on;
    const char *of[MSPROF_OPTION_COUNT];
};

struct msprof_plan {
    bool on;
    uint32_t metrics;                /* an aclprofAicoreMetrics */
    uint64_t mask;                   /* of ACL_PROF_* */
    uint64_t devices;                /* a bit each; 0 for the calling thread's */
    char spans[MSPROF_PATTERN_SIZE]; /* empty: one run, from the first span on */
    char output[PATH_MAX];           /* absolute, or empty for the default */
};

struct msprof_settings msprof_settings_from_environment(void);

/* Sets one option of `plan`. */
bool msprof_parse(struct msprof_plan *plan, enum msprof_option option, const char *text, char *error,
                  size_t error_size);

/* Fills in a zeroed plan, which stays off if a setting is wrong. */
bool msprof_resolve(struct msprof_plan *plan, const struct msprof_settings *settings, char *error,
                    size_t error_size);

const char *msprof_metrics_name(uint32_t metrics);

#endif
