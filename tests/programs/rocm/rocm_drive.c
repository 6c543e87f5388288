/* Does known work on the stand-in. Each argument is a step:
 *
 *   NAME                 loads a kernel, launches it, and unloads it
 *   gpu:N, items:N       choose where, and how large, the next kernels are
 *   lose:time|counts     the next kernel's are never reported
 *   copy:FT              copies `items` bytes from agent F to agent T
 *   begin:NAME, end:NAME, pause, resume, wait, suspend
 *   mark:NAME, push:NAME, pop, start:NAME, stop:ID, off, on
 *                        ROCTx's calls; push, pop and start print their results
 *   now                  prints the monotonic time
 *   threads:N            four threads start to launch N kernels each, and `join` waits for them
 *   together             two kernels that need each other: exits with 9 if they would hang
 *   fork                 a child exits at once */
#include <ergon/ergon.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "stand_in.h"

#define THREADS 4

static int agent = 1;
static uint32_t items = 256;
static int loss;
static pthread_t threads[THREADS];
static _Atomic unsigned launched;

static void *launch_many(void *count)
{
    uint64_t kernel = runtime_load("threaded.kd");
    ergon_begin(ergon_name("worker"));
    for (uintptr_t i = 0; i < (uintptr_t)count; i++, launched++)
        runtime_launch(1, kernel, 256, LOSE_NOTHING);
    ergon_end(ergon_name("worker"));
    return NULL;
}

static void launch(const char *name)
{
    char symbol[256];
    snprintf(symbol, sizeof symbol, "%s.kd", name);
    uint64_t kernel = runtime_load(symbol);
    runtime_launch(agent, kernel, items, loss);
    runtime_unload(kernel);
    loss = LOSE_NOTHING;
}

static void start_threads(uintptr_t count)
{
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, launch_many, (void *)count);
    while (!launched)
        sched_yield();
}

static void fork_and_exit(void)
{
    fflush(stdout);
    pid_t child = fork();
    if (!child)
        exit(0);
    int status;
    if (waitpid(child, &status, 0) != child || status)
        exit(8);
}

static bool step_in_roctx(const char *verb, const char *argument)
{
    if (strcmp(verb, "mark") == 0)
        roctxMarkA(argument);
    else if (strcmp(verb, "push") == 0)
        printf("roctx %d\n", roctxRangePushA(argument));
    else if (strcmp(verb, "pop") == 0)
        printf("roctx %d\n", roctxRangePop());
    else if (strcmp(verb, "start") == 0)
        printf("roctx %d\n", (int)roctxRangeStartA(argument));
    else if (strcmp(verb, "stop") == 0)
        roctxRangeStop(strtoul(argument, NULL, 10));
    else if (strcmp(verb, "off") == 0)
        roctxProfilerPause(0);
    else if (strcmp(verb, "on") == 0)
        roctxProfilerResume(0);
    else
        return false;
    return true;
}

static void step(const char *verb, const char *argument)
{
    unsigned long number = strtoul(argument, NULL, 10);
    struct timespec now;
    if (strcmp(verb, "gpu") == 0)
        agent = (int)number + 1;
    else if (strcmp(verb, "items") == 0)
        items = (uint32_t)number;
    else if (strcmp(verb, "lose") == 0)
        loss = strcmp(argument, "time") == 0 ? LOSE_TIME : LOSE_COUNTS;
    else if (strcmp(verb, "copy") == 0)
        runtime_copy((int)number / 10, (int)number % 10, items);
    else if (strcmp(verb, "begin") == 0)
        ergon_begin(ergon_name(argument));
    else if (strcmp(verb, "end") == 0)
        ergon_end(ergon_name(argument));
    else if (strcmp(verb, "pause") == 0)
        ergon_pause();
    else if (strcmp(verb, "resume") == 0)
        ergon_resume();
    else if (strcmp(verb, "wait") == 0)
        runtime_wait();
    else if (strcmp(verb, "suspend") == 0)
        runtime_suspend();
    else if (strcmp(verb, "now") == 0 && clock_gettime(CLOCK_MONOTONIC, &now) == 0)
        printf("now %ld%09ld\n", now.tv_sec, now.tv_nsec);
    else if (strcmp(verb, "threads") == 0)
        start_threads(number);
    else if (strcmp(verb, "join") == 0)
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
    else if (strcmp(verb, "fork") == 0)
        fork_and_exit();
    else if (strcmp(verb, "together") != 0)
        launch(verb);
    else if (runtime_serialises())
        exit(9);
}

int main(int argc, char **argv)
{
    runtime_start();
    for (int i = 1; i < argc; i++) {
        char *argument = argv[i];
        const char *verb = strsep(&argument, ":");
        if (!step_in_roctx(verb, argument ? argument : ""))
            step(verb, argument ? argument : "");
    }
    puts("done");
    return 0;
}
