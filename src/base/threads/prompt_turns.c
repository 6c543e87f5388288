#include "base/threads/prompt_turns.h"

#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hidden_child.h"

#define SHORTEST_SLICE_NS (100 * NS_PER_US)

static bool is_safe;

__attribute__((no_sanitize("address", "thread"))) static int make_calls(void *unused)
{
    (void)unused;
    syscall(SYS_prlimit64, 0L, (long)RLIMIT_CORE, &(struct rlimit){1, 1}, NULL);
    syscall(SYS_sched_getattr, 0L, NULL, 0L, 0L);
    syscall(SYS_sched_setattr, 0L, NULL, 0L);
    return 0;
}

/* A seccomp filter may kill for these calls, as some of systemd's do. */
static void try_calls(void)
{
    is_safe = prctl(PR_GET_SECCOMP) == 0 || hidden_child_run(make_calls, NULL);
}

void ask_for_prompt_turns(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, try_calls);
    struct { /* struct sched_attr, whose header clashes with the C library's */
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {0};
    if (is_safe && syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 &&
        attributes.policy == SCHED_OTHER) {
        attributes.runtime = SHORTEST_SLICE_NS;
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
    prctl(PR_SET_TIMERSLACK, 1);
}
