/* Switches, or starts threads or processes, and does nothing else. With EVENTS, it first opens so many
 * inherited perf events on each CPU, which are never enabled: what they cost is the kernel's alone.
 * Usage: with_inherited switches|threads|forks|crowd COUNT [EVENTS] */
#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static long count;
static int pipes[2][2];
static sem_t started;

static pthread_t start(void *(*run)(void *))
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 << 10);
    if (pthread_create(&thread, &attributes, run, NULL) != 0)
        exit(1);
    return thread;
}

static void *answer(void *unused)
{
    char byte;
    while (read(pipes[0][0], &byte, 1) == 1 && write(pipes[1][1], &byte, 1) == 1)
        continue;
    return unused;
}

static void switches(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (sched_setaffinity(0, sizeof one, &one) != 0 || pipe(pipes[0]) != 0 || pipe(pipes[1]) != 0)
        exit(1);
    start(answer);
    char byte = 0;
    for (long i = 0; i < count; i++)
        if (write(pipes[0][1], &byte, 1) != 1 || read(pipes[1][0], &byte, 1) != 1)
            exit(1);
}

static void *do_nothing(void *unused)
{
    return unused;
}

static void threads(void)
{
    for (long i = 0; i < count; i++)
        pthread_join(start(do_nothing), NULL);
}

static void forks(void)
{
    for (long i = 0; i < count; i++) {
        if (fork() == 0)
            exit(0);
        wait(NULL);
    }
}

static void *stay(void *unused)
{
    sem_post(&started);
    pause();
    return unused;
}

static void crowd(void)
{
    sem_init(&started, 0, 0);
    for (long i = 0; i < count; i++) {
        start(stay);
        sem_wait(&started);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } workloads[] = {{"switches", switches}, {"threads", threads}, {"forks", forks}, {"crowd", crowd}};
    if (argc < 3)
        return 2;
    count = strtol(argv[2], NULL, 10);
    struct perf_event_attr dummy = {PERF_TYPE_SOFTWARE, sizeof dummy, PERF_COUNT_SW_DUMMY,
                                    .disabled = 1,      .inherit = 1, .exclude_kernel = 1};
    for (long left = argc > 3 ? strtol(argv[3], NULL, 10) : 0; left > 0; left--)
        for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++)
            if (syscall(SYS_perf_event_open, &dummy, 0L, cpu, -1L, 0L) < 0)
                return 1;
    for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++)
        if (strcmp(argv[1], workloads[i].name) == 0)
            workloads[i].run();
    return 0;
}
