/* Usage: with_switches [closed]
 * Prints the CPU seconds in which two threads pass a byte through pipes, on one CPU, in one span each.
 *
 * With `closed`, they first get an inherited perf counter, which is closed again. That shows what the
 * kernel's empty perf context costs. */
#include <ergon/ergon.h>

#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define ROUND_TRIPS 50000

static int there[2];
static int back[2];

static void *echo(void *unused)
{
    char byte;
    ergon_begin(ergon_name("echo"));
    while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
        continue;
    ergon_end(ergon_name("echo"));
    return unused;
}

int main(int argc, char **argv)
{
    (void)argv;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    struct perf_event_attr clock_event = {.size = sizeof clock_event,
                                          .type = PERF_TYPE_SOFTWARE,
                                          .config = PERF_COUNT_SW_TASK_CLOCK,
                                          .inherit = 1,
                                          .exclude_kernel = 1};
    int counter = argc > 1 ? (int)syscall(SYS_perf_event_open, &clock_event, 0, -1, -1, 0) : -1;
    pthread_t thread;
    if (sched_setaffinity(0, sizeof one, &one) != 0 || pipe(there) != 0 || pipe(back) != 0 ||
        pthread_create(&thread, NULL, echo, NULL) != 0 || (argc > 1 && close(counter) != 0))
        return 1;
    char byte = 0;
    ergon_begin(ergon_name("ask"));
    for (int i = 0; i < ROUND_TRIPS; i++)
        if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
            return 1;
    ergon_end(ergon_name("ask"));
    close(there[1]);
    pthread_join(thread, NULL);
    printf("%f\n", (double)clock() / CLOCKS_PER_SEC);
    return 0;
}
