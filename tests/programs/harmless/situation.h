/* What the programs of this folder share. Each runs the situation that its first argument names, and prints
 * only what must be the same with and without ergon. */
#ifndef ERGON_TESTS_SITUATION_H
#define ERGON_TESTS_SITUATION_H

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ergon/ergon.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define SAY(...) dprintf(STDOUT_FILENO, __VA_ARGS__)
#define CHECK(condition) check(condition, #condition)

/* The page faults of one work(). */
#define PAGES 7

static inline void check(int condition, const char *text)
{
    if (condition)
        return;
    dprintf(STDERR_FILENO, "failed: %s (%s)\n", text, strerror(errno));
    _exit(99);
}

static __attribute__((noinline, unused)) void touch(void)
{
    size_t page = (size_t)getpagesize();
    char *memory =
        (char *)mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    for (size_t i = 0; i < PAGES; i++)
        ((volatile char *)memory)[i * page] = 1;
    munmap(memory, PAGES * page);
}

/* The first touch() takes the faults of the code and the stack, as after a fork. */
static inline void work_as(ergon_id unit)
{
    touch();
    ergon_begin(unit);
    touch();
    ergon_end(unit);
    /* A tail call could be the first write to the caller's page of the stack since a fork. */
    __asm__ volatile("");
}

static inline void work(const char *name)
{
    work_as(ergon_name(name));
}

static inline void empty_spans(const char *name, long count)
{
    ergon_id unit = ergon_name(name);
    for (long i = 0; i < count; i++) {
        ergon_begin(unit);
        ergon_end(unit);
    }
}

static inline pthread_t start(void *(*run)(void *), const void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run, (void *)argument) == 0);
    return thread;
}

static inline void *join(pthread_t thread)
{
    void *result = NULL;
    CHECK(pthread_join(thread, &result) == 0);
    return result;
}

static inline void *work_on_thread(void *name)
{
    work((const char *)name);
    return NULL;
}

static inline void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

static inline int status_of(pid_t child)
{
    int status = -1;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

struct situation {
    const char *name;
    void (*run)(void);
};

static char **arguments __attribute__((unused));

#define RUN_SITUATIONS(table)                                                                                \
    int main(int argc, char **argv)                                                                          \
    {                                                                                                        \
        size_t i = 0;                                                                                        \
        while (argc > 1 && i < COUNT_OF(table) && strcmp(argv[1], (table)[i].name) != 0)                     \
            i++;                                                                                             \
        CHECK(argc > 1 && i < COUNT_OF(table));                                                              \
        arguments = argv;                                                                                    \
        (table)[i].run();                                                                                    \
        return 0;                                                                                            \
    }

#endif
