/* What the scripts beside it call through ctypes. */
#include <time.h>
#include <ucontext.h>

void native_spin(long ns);
void native_calls_back(void (*callback)(void));
void native_hides_callers(void);
void native_left(void);
void native_right(void);

static volatile long sink;

static long cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

void native_spin(long ns)
{
    for (long end = cpu_ns() + ns; cpu_ns() < end;)
        for (int i = 0; i < 20000; i++)
            sink++;
}

void native_calls_back(void (*callback)(void))
{
    callback();
    sink++;
}

static void spin_briefly(void)
{
    native_spin(50000000);
    sink++;
}

/* No unwinder gets from a coroutine's stack to the thread's own. */
void native_hides_callers(void)
{
    static char stack[1 << 16];
    ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, spin_briefly, 0);
    swapcontext(&caller, &coroutine);
}

void native_left(void)
{
    for (int i = 0; i < 2000; i++)
        sink++;
}

void native_right(void)
{
    for (int i = 0; i < 2000; i++)
        sink--;
}
