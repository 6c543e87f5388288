/* The facts about this machine and this process that explain a finding. None names a host or a user. */
#ifndef ERGON_CLI_DOCTOR_MACHINE_H
#define ERGON_CLI_DOCTOR_MACHINE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/utsname.h>

#define SETTING_UNKNOWN LONG_MIN
#define FACT_SIZE 128

enum vendor {
    VENDOR_NVIDIA,
    VENDOR_AMD,
    VENDOR_INTEL,
    VENDOR_ASCEND,
    VENDOR_COUNT,
};

extern const char *const vendor_names[VENDOR_COUNT];

/* A text is empty if there is no such thing, or no sign of it. */
struct machine {
    struct utsname system;
    char cpu_model[FACT_SIZE];
    long cpus;
    char hypervisor[FACT_SIZE];
    const char *container;
    char clock_source[FACT_SIZE];
    bool has_accelerator[VENDOR_COUNT];

    bool is_root;
    bool in_user_namespace; /* where root and capabilities mean nothing to perf */
    bool under_seccomp;
    bool has_cap_perfmon;
    bool has_cap_sys_admin;
    bool has_cap_ipc_lock;

    long paranoid;
    long nmi_watchdog;
    long user_access; /* the core PMU's rdpmc on x86-64, kernel.perf_user_access on AArch64 */
    long perf_mlock_kb;
};

/* Call machine_examine() first. */
extern struct machine machine;

void machine_examine(void);

/* The soft value of a resource limit; UINT64_MAX for none. */
uint64_t machine_limit(int resource);

#endif
