/* with_many SHAPE COUNT: programs that give a reader very many of something.
 *
 *   threads     threads in turn, each with 200 units      phases   phases with one span each
 *   processes   the same with forks                       depth    one unit, nested so deep
 *   at-once     threads that are all alive, with one span each */
#include <ergon/ergon.h>

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static sem_t started;

static ergon_id numbered(const char *prefix, long number)
{
    char name[64];
    snprintf(name, sizeof name, "%s%ld", prefix, number);
    return ergon_name(name);
}

static void span(ergon_id unit)
{
    ergon_begin(unit);
    ergon_end(unit);
}

static void *serve(void *unused)
{
    for (long unit = 0; unit < 200; unit++)
        span(numbered("unit", unit));
    return unused;
}

static void *stay(void *unused)
{
    span(ergon_name("work"));
    sem_post(&started);
    pause();
    return unused;
}

/* Returns 0 if it worked. */
static int add_one(const char *shape, long number, const pthread_attr_t *small)
{
    pthread_t thread;
    if (strcmp(shape, "threads") == 0)
        return pthread_create(&thread, small, serve, NULL) || pthread_join(thread, NULL);
    if (strcmp(shape, "at-once") == 0)
        return pthread_create(&thread, small, stay, NULL) || sem_wait(&started);
    if (strcmp(shape, "processes") == 0) {
        pid_t child = fork();
        if (!child)
            exit(serve(NULL) != NULL);
        return wait(NULL) != child || child < 0;
    }
    if (strcmp(shape, "phases") == 0) {
        ergon_phase(numbered("step-", number));
        span(ergon_name("work"));
        return 0;
    }
    ergon_begin(ergon_name("recursive_descent_parse"));
    return strcmp(shape, "depth");
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long count = strtol(argv[2], NULL, 10);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    sem_init(&started, 0, 0);
    for (long number = 0; number < count; number++)
        if (add_one(argv[1], number, &small))
            return 1;
    for (long depth = 0; depth < count && strcmp(argv[1], "depth") == 0; depth++)
        ergon_end(ergon_name("recursive_descent_parse"));
    return 0;
}
