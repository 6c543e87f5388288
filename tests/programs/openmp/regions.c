/* Runs the OpenMP constructs named on the command line, and prints how many pages they touched. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include <ergon/ergon.h>

#include "work.h"

#define SPIN_NS 40000000

static clockid_t cpu_clocks[2];

CASE start_pool(void)
{
#pragma omp parallel
    pthread_getcpuclockid(pthread_self(), &cpu_clocks[omp_get_thread_num()]);
}

CASE plain(void)
{
#pragma omp parallel
    touch_by_thread();
}

CASE enclosed(void)
{
    ergon_begin(ergon_name("outer"));
    touch(PAGES);
#pragma omp parallel
    {
        touch(PAGES);
        ergon_begin(ergon_name("inner"));
        touch(PAGES);
#pragma omp barrier
        ergon_end(ergon_name("inner"));
    }
    ergon_end(ergon_name("outer"));
}

CASE nested(void)
{
#pragma omp parallel
    {
#pragma omp parallel
        touch(PAGES);
        touch(PAGES);
    }
}

CASE dynamic_loop(void)
{
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < 3; i++)
        touch(PAGES);
}

CASE guided_loop(void)
{
#pragma omp parallel for schedule(monotonic : guided)
    for (int i = 0; i < 3; i++)
        touch(PAGES);
}

CASE runtime_loop(void)
{
#pragma omp parallel for schedule(runtime)
    for (int i = 0; i < 3; i++)
        touch(PAGES);
}

CASE sections(void)
{
#pragma omp parallel sections
    {
#pragma omp section
        touch(PAGES);
#pragma omp section
        touch(2 * PAGES);
    }
}

CASE barriers(void)
{
#pragma omp parallel
    {
        long pages = 0;
#pragma omp single copyprivate(pages)
        pages = PAGES / 2;
        touch(pages);
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 2; i++)
            touch(pages);
        touch(pages);
    }
}

/* The leader makes the tasks and does not run them, so the worker has to, from inside its barrier. */
CASE tasks(void)
{
    long done = pages_touched + 3 * PAGES;
#pragma omp parallel
#pragma omp master
    {
#pragma omp task
        touch(PAGES);
#pragma omp taskloop nogroup num_tasks(2)
        for (int i = 0; i < 2; i++)
            touch(PAGES);
        while (pages_touched < done)
            usleep(1000);
    }
}

CASE task_reduction(void)
{
    long sum = 0;
#pragma omp parallel reduction(task, + : sum)
    {
        touch_by_thread();
#pragma omp task in_reduction(+ : sum)
        sum += 21;
    }
    if (sum != 42)
        abort();
}

CASE repeated(void)
{
    for (int i = 0; i < 200; i++) {
#pragma omp parallel
        touch(25);
    }
}

static long cpu_ns(int thread)
{
    struct timespec time;
    clock_gettime(cpu_clocks[thread], &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

/* Sleeps until the other thread has used that much of a processor. */
static void let_spin(int thread)
{
    if (omp_get_thread_num() == thread)
        return;
    long until = cpu_ns(thread) + SPIN_NS;
    for (int i = 0; i < 1000 && cpu_ns(thread) < until; i++)
        usleep(10000);
}

CASE worker_spins(void)
{
#pragma omp parallel
    {
        let_spin(1);
#pragma omp barrier
        let_spin(1);
    }
    let_spin(1);
}

CASE leader_spins(void)
{
#pragma omp parallel
    {
        let_spin(0);
#pragma omp barrier
        let_spin(0);
    }
}

int main(int count, char **arguments)
{
    const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"plain", plain},
        {"enclosed", enclosed},
        {"nested", nested},
        {"dynamic_loop", dynamic_loop},
        {"guided_loop", guided_loop},
        {"runtime_loop", runtime_loop},
        {"sections", sections},
        {"barriers", barriers},
        {"tasks", tasks},
        {"task_reduction", task_reduction},
        {"repeated", repeated},
        {"worker_spins", worker_spins},
        {"leader_spins", leader_spins},
    };
    start_pool();
    for (int i = 1; i < count; i++)
        for (size_t j = 0; j < sizeof cases / sizeof *cases; j++)
            if (strcmp(arguments[i], cases[j].name) == 0)
                cases[j].run();
    printf("%ld\n", (long)pages_touched);
    return 0;
}
