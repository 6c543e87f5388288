/* Each span named on the command line makes tasks that touch 2 * PAGES in all. Prints the sum. */
#include <stdio.h>
#include <string.h>

#include <ergon/ergon.h>

#include "work.h"

#define TASKS 10
#define SHARE (2 * PAGES / TASKS)

/* The sleep lets the other thread take a task. */
static void work(long pages)
{
    touch(pages);
    usleep(500);
}

static void loop(void)
{
#pragma omp taskloop num_tasks(5)
    for (unsigned long long i = 0; i < TASKS; i++)
        work(i % 2 ? SHARE + 1 : SHARE - 1);
}

static void unwaited(void)
{
    for (int i = 0; i < TASKS; i++) {
#pragma omp task
        work(SHARE);
    }
}

static void dependent(void)
{
    static int turn;
    for (int i = 0; i < TASKS; i++) {
#pragma omp task depend(inout : turn)
        work(turn++ == i ? SHARE : 0);
    }
}

static void spawn(int left) /* NOLINT(misc-no-recursion) */
{
    if (!left)
        return;
#pragma omp task
    {
        spawn(left - 1);
        work(SHARE);
    }
}

/* A span inside a task makes as many again. */
static void recursive(void)
{
    spawn(TASKS);
#pragma omp task
    {
        ERGON_SPAN("child");
        spawn(TASKS);
#pragma omp taskwait
    }
}

static void untied(void)
{
    for (int i = 0; i < TASKS / 2; i++) {
#pragma omp task untied
        {
            work(SHARE);
#pragma omp taskyield
            work(SHARE);
        }
    }
}

static void undeferred(void)
{
#pragma omp task
    {
#pragma omp task if (0)
        work(PAGES);
        work(PAGES);
    }
}

/* GCC gives the runtime a function to copy such data. */
static void copied(void)
{
    _Alignas(256) long shares[2] = {PAGES, PAGES / TASKS};
#pragma omp task firstprivate(shares)
    {
        work(shares[0]);
    }
#pragma omp taskloop nogroup firstprivate(shares) num_tasks(5)
    for (int i = 0; i < TASKS; i++)
        work(i % 2 ? shares[1] + 1 : shares[1] - 1);
    shares[0] = shares[1] = 0;
}

static void reduced(void)
{
    long sum = 0;
#pragma omp taskloop reduction(+ : sum)
    for (int i = 0; i < TASKS; i++) {
        work(SHARE);
        sum += i;
    }
    if (sum != TASKS * (TASKS - 1) / 2)
        abort();
}

static void detached(void)
{
    omp_event_handle_t plain = {0}, with_copy = {0};
    long shares[2] = {0, PAGES};
#pragma omp task detach(plain)
    {
        work(PAGES);
        omp_fulfill_event(plain);
    }
#pragma omp task detach(with_copy) firstprivate(shares)
    {
        work(shares[1]);
        omp_fulfill_event(with_copy);
    }
}

static void make_tasks(const char *name)
{
    static const struct {
        const char *name;
        void (*make)(void);
    } makers[] = {{"loop", loop},           {"unwaited", unwaited}, {"dependent", dependent},
                  {"recursive", recursive}, {"untied", untied},     {"undeferred", undeferred},
                  {"copied", copied},       {"reduced", reduced},   {"detached", detached}};
    ERGON_SPAN_ID(ergon_name(name));
    for (size_t i = 0; i < sizeof makers / sizeof *makers; i++)
        if (strcmp(name, makers[i].name) == 0)
            makers[i].make();
}

CASE start_pool(void)
{
#pragma omp parallel
#pragma omp task
    usleep(500);
}

CASE team(char **names)
{
#pragma omp parallel
#pragma omp single
    for (; *names; names++)
        make_tasks(*names);
}

int main(int count, char **arguments)
{
    (void)count;
    start_pool();
    team(arguments + 1);
    printf("%ld\n", (long)pages_touched);
    return 0;
}
