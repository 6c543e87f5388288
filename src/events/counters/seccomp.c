#include "events/counters/seccomp.h"

#include <linux/perf_event.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/hidden_child.h"
#include "base/proc.h"
#include "base/util.h"

#define UNTRIED UINT32_MAX

static _Atomic uint32_t tried_filters = UNTRIED;

static uint32_t count_filters(void)
{
    if (prctl(PR_GET_SECCOMP) <= 0)
        return 0;
    /* Linux gives their number since 5.9. */
    return (uint32_t)max_u64(proc_number("/proc/thread-self/status", "Seccomp_filters"), 1);
}

__attribute__((no_sanitize("address", "thread"))) static int call_perf(void *unused)
{
    (void)unused;
    /* A limit of 1 stops a core dump even where the kernel would pipe it to a program. */
    syscall(SYS_prlimit64, 0L, (long)RLIMIT_CORE, &(struct rlimit){1, 1}, NULL);
    struct perf_event_attr invalid = {.type = UINT32_MAX, .size = sizeof invalid};
    syscall(SYS_perf_event_open, &invalid, 0L, -1L, -1L, (long)PERF_FLAG_FD_CLOEXEC);
    return 0;
}

uint32_t seccomp_tried_filters(void)
{
    if (tried_filters == UNTRIED) {
        uint32_t filters = count_filters();
        tried_filters = filters && hidden_child_run(call_perf, NULL) ? filters : 0;
    }
    return tried_filters;
}

void seccomp_trust(uint32_t filters)
{
    tried_filters = filters;
}

bool seccomp_may_kill_perf(void)
{
    /* A filter may forbid opening /proc too. */
    uint32_t tried = seccomp_tried_filters();
    return tried ? count_filters() > tried : prctl(PR_GET_SECCOMP) > 0;
}
