/* The values of the options for CANN's profiler. */
#ifndef ERGON_PLAN_MSPROF_H
#define ERGON_PLAN_MSPROF_H

#include "plan/option_spec.h"

#define MSPROF_DEVICES_MAX 64
#define MSPROF_PATTERN_SIZE 1024
#define MSPROF_NO_SPANS "none"

/* In the run. Readers and the archiver enter only hosts' directories. */
#define MSPROF_DEFAULT_OUTPUT "msprof"

/* ACL_PROF_MSPROFTX */
#define MSPROF_MASK_STAMPS 0x80

struct msprof_name {
    const char *name;
    uint64_t value;
};

/* Ends with an entry that has no name. */
extern const struct msprof_name msprof_metric_sets[];

/* For option_table.def. */
bool msprof_parse_spans(const struct option_spec *option, const char *text, void *field, char *cause);
bool msprof_parse_devices(const struct option_spec *option, const char *text, void *field, char *cause);
bool msprof_parse_metrics(const struct option_spec *option, const char *text, void *field, char *cause);
bool msprof_parse_mask(const struct option_spec *option, const char *text, void *field, char *cause);
bool msprof_parse_output(const struct option_spec *option, const char *text, void *field, char *cause);

const char *msprof_metrics_name(uint32_t metrics);

#endif
