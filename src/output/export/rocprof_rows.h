/* The rows of rocprofv3's three files. */
#ifndef ERGON_OUTPUT_EXPORT_ROCPROF_ROWS_H
#define ERGON_OUTPUT_EXPORT_ROCPROF_ROWS_H

#include <stdio.h>

#include "format/record/meta.h"
#include "format/record/records.h"

/* Texts in these are quoted CSV cells. */
struct rocprof_counter {
    char *name;
    uint32_t decimals;
};

struct rocprof_kernel {
    const struct dispatch *dispatch;
    uint64_t dispatch_id;
    uint64_t start_ns;
    uint32_t agent;
    uint32_t pid;
    uint32_t kernel_id;
    const char *name;
};

void rocprof_put_headers(FILE *counters, FILE *trace, FILE *agents);
void rocprof_put_counter(FILE *stream, const struct rocprof_kernel *kernel,
                         const struct rocprof_counter *counter, uint64_t count);
void rocprof_put_trace(FILE *stream, const struct rocprof_kernel *kernel);

/* Returns the row, for free(). `key` is the device's in a report; `device` may be NULL. */
char *rocprof_agent_row(uint32_t agent, const char *key, const struct meta_device *device);

#endif
