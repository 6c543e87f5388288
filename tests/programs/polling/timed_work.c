/* timed_work NAME MILLISECONDS: does known work, and prints "FUNCTION NANOSECONDS" as its own clocks have it.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MS 1000000ULL
#define IDLE_THREADS 500

static uint64_t budget_ns;

static uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000 * MS + (uint64_t)now.tv_nsec;
}

static uint64_t cpu_ns(void)
{
    return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

#define SPINNER(name)                                                                                        \
    static uint64_t name##_ns;                                                                               \
    static __attribute__((noinline)) void name(uint64_t ns)                                                  \
    {                                                                                                        \
        uint64_t start_ns = cpu_ns();                                                                        \
        while (cpu_ns() - start_ns < ns)                                                                     \
            for (volatile int i = 0; i < 50000; i++)                                                         \
                continue;                                                                                    \
        name##_ns += cpu_ns() - start_ns;                                                                    \
    }

SPINNER(light)
SPINNER(heavy)

static uint64_t doze_ns;

static __attribute__((noinline)) void doze(uint64_t ns)
{
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    usleep((useconds_t)(ns / 1000));
    doze_ns += clock_ns(CLOCK_MONOTONIC) - start_ns;
}

static void steady(void)
{
    while (light_ns + heavy_ns < budget_ns) {
        light(MS);
        heavy(3 * MS);
    }
}

static void bursts(void)
{
    while (light_ns + heavy_ns < budget_ns) {
        light(4 * MS);
        heavy(12 * MS);
        doze(24 * MS);
    }
}

/* Most of the time is the kernel's, in system calls and in page faults. */
static void kernel(void)
{
    size_t size = 4 << 20;
    int zero = open("/dev/zero", O_RDONLY);
    while (cpu_ns() < budget_ns) {
        heavy(2 * MS);
        volatile char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise((void *)memory, size, MADV_NOHUGEPAGE);
        for (size_t i = 0; i < size; i += 4096)
            memory[i] = 1;
        if (read(zero, (void *)memory, size) < 0)
            abort();
        munmap((void *)memory, size);
    }
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

static void *late_worker(void *unused)
{
    doze(200 * MS);
    steady();
    return unused;
}

static void crowd(void)
{
    pthread_t thread;
    for (int i = 0; i < IDLE_THREADS; i++)
        pthread_create(&thread, NULL, idle, NULL);
    pthread_create(&thread, NULL, late_worker, NULL);
    pthread_join(thread, NULL);
}

static void *brief_worker(void *unused)
{
    light(MS);
    return unused;
}

static void brief_lives(void)
{
    for (uint64_t spent_ns = 0; spent_ns < budget_ns; spent_ns += 2 * MS) {
        pthread_t thread;
        pthread_create(&thread, NULL, brief_worker, NULL);
        pthread_join(thread, NULL);
        if (!fork()) {
            light(MS);
            _exit(0);
        }
        wait(NULL);
    }
    doze(200 * MS);
}

static uint64_t usage_ns(int who)
{
    struct rusage usage;
    getrusage(who, &usage);
    return (uint64_t)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 * MS +
           (uint64_t)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
}

static void report(void)
{
    printf("light %lu\nheavy %lu\ndoze %lu\nall %lu\n", light_ns, heavy_ns, doze_ns,
           usage_ns(RUSAGE_SELF) + usage_ns(RUSAGE_CHILDREN));
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    budget_ns = strtoull(argv[2], NULL, 10) * MS;
    atexit(report);
    pthread_t thread;
    if (strcmp(argv[1], "steady") == 0)
        steady();
    else if (strcmp(argv[1], "bursts") == 0)
        bursts();
    else if (strcmp(argv[1], "kernel") == 0)
        kernel();
    else if (strcmp(argv[1], "crowd") == 0)
        crowd();
    else if (strcmp(argv[1], "brief_lives") == 0)
        brief_lives();
    else if (strcmp(argv[1], "main_exits") == 0 && pthread_create(&thread, NULL, late_worker, NULL) == 0)
        pthread_exit(NULL);
    return 0;
}
