/* The checks of `ergon doctor`. To add one, write its function and give it a line in checks.c. */
#ifndef ERGON_CLI_DOCTOR_CHECKS_H
#define ERGON_CLI_DOCTOR_CHECKS_H

#include <stdio.h>

#include "base/containers/heap.h"
#include "cli/doctor/finding.h"
#include "cli/doctor/machine.h"

/* It gets a finding that is STATUS_OK. Its process ends after it, so it need not undo or free anything. */
typedef void check_function(struct finding *finding);

struct check {
    const char *section;
    const char *id; /* scripts rely on it */
    const char *subject;
    check_function *run; /* or NULL, for a sensor */
    const struct sensor *sensor;
};

struct check_result {
    struct check check;
    struct finding finding;
};

typedef VECTOR(struct check_result) check_results;

/* Gives the checks one by one, section by section. Returns false after the last. */
bool check_at(size_t index, struct check *check);

/* Runs it in a child, so that a library that crashes, hangs or prints spoils nothing else. */
void check_run(const struct check *check, struct finding *finding);

/* counters.c */
check_function check_perf, check_kernel_mode, check_whole_cpu, check_tracepoints, check_breakpoints;
check_function check_hardware, check_watchdog, check_user_read, check_clock;

/* stacks.c */
check_function check_sampling, check_process_memory;

/* sensors.c */
void check_sensor(struct finding *finding, const struct sensor *sensor);
const char *sensor_subject(const char *name);

/* cuda.c and devices.c */
check_function check_cuda_driver, check_cupti, check_cuda_counters, check_rocm, check_opencl, check_msprof;

/* libraries.c */
check_function check_hooks, check_libpfm, check_pcre2, check_demangler;

/* limits.c */
check_function check_descriptors, check_locked_memory, check_file_size, check_buffers, check_output;

/* Of a vendor's library that does not load: STATUS_ABSENT if there is no device for it either. */
void explain_no_library(struct finding *finding, enum vendor vendor, const char *row, ...) PRINTF_LIKE(3);

/* dlopen(), for a library that may rightly be absent. If it is there and does not load, says why in
 * `finding`. */
void *load_library(struct finding *finding, const char *file);

/* Sets the variables that `ergon run --hooks HOOKS` would, but for the plan. */
void attach_hooks(const char *hooks);

/* The two forms of a diagnosis. */
void doctor_write_table(FILE *stream, const check_results *results);

/* It is for strangers to read, so it leaves out users' directories and devices' UUIDs. */
void doctor_write_json(FILE *stream, const check_results *results);

#endif
