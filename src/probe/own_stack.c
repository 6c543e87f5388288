#include "probe/own_stack.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/pages.h"
#include "base/stack_switch.h"

/* Half of the least that the kernel puts between interrupted code and a handler. */
#define SIGNAL_FRAME_GAP 512
#define DEEPEST_SEARCH (16U << 20)
#define WARM_SIZE (6 * 1024)
#define POPULATE_WRITE 23 /* madvise()'s, from Linux 5.14 */
#define ASIDE_SIZE (192 * 1024)
#define ASIDE_GUARD_SIZE (64 * 1024)

/* The kernel reads the set before it refuses the request. */
static bool is_readable(uintptr_t address)
{
    return syscall(SYS_rt_sigprocmask, -1L, address, NULL, sizeof(uint64_t)) != 0 && errno == EINVAL;
}

/* A hole or a guard page lies between a coroutine's stack and the top of the thread's own. */
static bool are_on_threads_stack(uintptr_t low, uintptr_t high)
{
    uintptr_t top = syscall(SYS_gettid) == getpid() ? getauxval(AT_RANDOM) : (uintptr_t)pthread_self();
    if (high >= top || top - low > DEEPEST_SEARCH)
        return false;
    for (uintptr_t page = low - low % SMALLEST_PAGE; page < top; page += SMALLEST_PAGE)
        if (!is_readable(page))
            return false;
    return true;
}

static bool is_within(const stack_t *stack, uintptr_t address)
{
    return !(stack->ss_flags & SS_DISABLE) && address - (uintptr_t)stack->ss_sp < stack->ss_size;
}

bool stack_was_unwound(uintptr_t mark, uintptr_t here)
{
    stack_t for_signals;
    if (mark == STACK_MARK_FOR_GOOD || sigaltstack(NULL, &for_signals) != 0)
        return false;
    if (is_within(&for_signals, mark) != is_within(&for_signals, here))
        return is_within(&for_signals, mark);
    /* The fast path calls nothing, so only a signal can interrupt it. */
    if (here + (mark & STACK_MARK_GENERAL ? 0 : SIGNAL_FRAME_GAP) < mark)
        return false;
    return is_within(&for_signals, here) || are_on_threads_stack(min_u64(mark, here), max_u64(mark, here));
}

static NOINLINE void touch_below(void)
{
    char room[WARM_SIZE];
    pages_touch(room, sizeof room);
}

void stack_warm(void)
{
    stack_t for_signals = {0};
    uintptr_t here = STACK_MARK_HERE();
    /* In a forked child, libc's wrapper would be one more page to map. */
    if (syscall(SYS_sigaltstack, NULL, &for_signals) != 0 || is_within(&for_signals, here))
        return;
    uintptr_t start = (here - WARM_SIZE) & -(uintptr_t)getpagesize();
    /* At the top of a new thread's stack, a few probes cost less than madvise(). */
    bool is_shallow = (uintptr_t)pthread_self() - here < WARM_SIZE;
    if ((is_shallow || madvise((void *)start, here - start, POPULATE_WRITE) != 0) &&
        are_on_threads_stack(start, here))
        touch_below();
}

static char *aside;
static bool in_use;

void stack_forget_user(void)
{
    aside = in_use ? NULL : aside;
    in_use = false;
}

void stack_map_aside(void)
{
    if (!aside && (aside = pages_reserve(ASIDE_SIZE)))
        mprotect(aside, ASIDE_GUARD_SIZE, PROT_NONE);
}

void stack_run_aside(void (*work)(void *context), void *context)
{
    stack_map_aside();
    if (!aside || in_use) {
        work(context);
        return;
    }
    in_use = true;
    stack_call_on(context, work, aside + ASIDE_SIZE);
    in_use = false;
}
