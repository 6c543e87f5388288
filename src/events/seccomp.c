#include "events/seccomp.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/pages.h"
#include "base/util.h"
#include "events/usage.h"

#define UNTRIED UINT32_MAX
#define TRIAL_STACK_SIZE (64 << 10)

static _Atomic uint32_t tried_filters = UNTRIED;

static uint32_t count_filters(void)
{
    if (prctl(PR_GET_SECCOMP) <= 0)
        return 0;
    /* Linux gives their number since 5.9. */
    return (uint32_t)max_u64(usage_proc_number("/proc/thread-self/status", "Seccomp_filters"), 1);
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

/* The child sends no SIGCHLD, and shares the memory, which a fork would make fault again. */
static bool child_survives_perf(void)
{
    char *stack = pages_reserve(TRIAL_STACK_SIZE);
    sigset_t all;
    sigset_t saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    long child = stack ? clone(call_perf, stack + TRIAL_STACK_SIZE, CLONE_VM | CLONE_VFORK, NULL) : -1;
    int status = 0;
    bool survives = child > 0 && syscall(SYS_wait4, child, &status, (long)__WCLONE, NULL) == child && !status;
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    pages_free(stack, TRIAL_STACK_SIZE);
    return survives;
}

uint32_t seccomp_tried_filters(void)
{
    if (tried_filters == UNTRIED) {
        uint32_t filters = count_filters();
        tried_filters = filters && child_survives_perf() ? filters : 0;
    }
    return tried_filters;
}

void seccomp_trust(uint32_t filters)
{
    tried_filters = filters;
}

bool seccomp_may_kill_perf(void)
{
    return count_filters() > seccomp_tried_filters();
}
