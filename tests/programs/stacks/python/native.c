/* What the scripts beside it call through ctypes. */
#include <time.h>

void native_spin(long ns);
void native_calls_back(void (*callback)(void));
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
