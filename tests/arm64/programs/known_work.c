/* Work whose cost is known without measuring it. Usage: known_work WORKLOAD NUMBER... */
#include <err.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <ergon/ergon.h>

#include "loop.h"

#define RIVAL_COUNTERS 8

static ergon_id unit_named(const char *prefix, uint64_t number)
{
    char name[64];
    snprintf(name, sizeof name, "%s %" PRIu64, prefix, number);
    return ergon_name(name);
}

/* Not inlined, so that every span runs the same instructions around its loop. */
static NOINLINE void loop_in_span(ergon_id unit, uint64_t turns)
{
    ergon_begin(unit);
    loop(turns);
    ergon_end(unit);
}

static void span(uint64_t turns)
{
    loop_in_span(unit_named("loop", turns), turns);
}

/* The outer span turns n times before and 2n times after an inner one of 4n. */
static void nested(uint64_t turns)
{
    ergon_id outer = unit_named("outer", turns);
    ergon_id inner = unit_named("inner", turns);
    ergon_begin(outer);
    loop(turns);
    loop_in_span(inner, 4 * turns);
    loop(2 * turns);
    ergon_end(outer);
}

/* Opens more counters than the PMU has left, so that the kernel makes everyone take turns. */
static void open_rivals(void)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_HARDWARE,
        .config = PERF_COUNT_HW_INSTRUCTIONS,
        .exclude_kernel = 1,
    };
    for (int i = 0; i < RIVAL_COUNTERS; i++)
        if (syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0) < 0)
            err(1, "perf_event_open");
}

static void crowded(uint64_t turns)
{
    loop_in_span(ergon_name("before"), 1);
    open_rivals();
    span(turns);
}

/* A short and a long loop in turn, n times each, inside one span. */
static void alternate(uint64_t calls)
{
    ergon_id wrapper = ergon_name("wrapper");
    ergon_id short_unit = unit_named("loop", SHORT_TURNS);
    ergon_id long_unit = unit_named("loop", LONG_TURNS);
    ergon_begin(wrapper);
    while (calls--) {
        loop_in_span(short_unit, SHORT_TURNS);
        loop_in_span(long_unit, LONG_TURNS);
    }
    ergon_end(wrapper);
}

static void alternate_crowded(uint64_t calls)
{
    loop_in_span(ergon_name("before"), 1);
    open_rivals();
    alternate(calls);
}

static NOINLINE void touch_in_span(ergon_id unit, volatile char *memory, size_t size, size_t page_size)
{
    ergon_begin(unit);
    for (size_t offset = 0; offset < size; offset += page_size)
        memory[offset] = 1;
    ergon_end(unit);
}

static NOINLINE void sleep_in_span(ergon_id unit, uint64_t count)
{
    ergon_begin(unit);
    while (count--)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    ergon_end(unit);
}

/* Three spans: n page faults, n sleeps of a millisecond, and a loop of 10,000n turns. */
static void mixed(uint64_t count)
{
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    size_t size = count * page_size;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        err(1, "mmap");
    madvise(memory, size, MADV_NOHUGEPAGE);

    /* The first call of each may fault on its own code. */
    touch_in_span(ergon_name("warm-up"), memory, 0, page_size);
    sleep_in_span(ergon_name("warm-up"), 1);

    touch_in_span(ergon_name("touch"), memory, size, page_size);
    sleep_in_span(ergon_name("sleep"), count);
    loop_in_span(ergon_name("loop"), 10000 * count);
}

static struct {
    sem_t start;
    sem_t done;
    ergon_token span;
    uint64_t turns;
} pool;

static void *work_in_pool(void *unused)
{
    while (sem_wait(&pool.start) == 0) {
        ergon_assist_begin(pool.span);
        loop(pool.turns);
        ergon_assist_end();
        sem_post(&pool.done);
    }
    return unused;
}

/* Forty jobs in the phase "stw". In each, the caller turns n times and a worker that already exists 3n. */
static void pooled(uint64_t turns)
{
    pthread_t worker;
    pool.turns = 3 * turns;
    if (sem_init(&pool.start, 0, 0) || sem_init(&pool.done, 0, 0) ||
        pthread_create(&worker, NULL, work_in_pool, NULL))
        errx(1, "cannot start the worker");
    ergon_id job = ergon_name("job");
    ergon_phase(ergon_name("stw"));
    for (int i = 0; i < 40; i++) {
        ergon_begin(job);
        pool.span = ergon_current();
        sem_post(&pool.start);
        loop(turns);
        sem_wait(&pool.done);
        ergon_end(job);
    }
    ergon_phase(ergon_name("other"));
}

static const struct {
    const char *name;
    void (*run)(uint64_t number);
} workloads[] = {
    {"span", span},   {"nested", nested}, {"crowded", crowded},     {"no-span", loop},
    {"mixed", mixed}, {"pooled", pooled}, {"alternate", alternate}, {"alternate-crowded", alternate_crowded},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < sizeof workloads / sizeof workloads[0]; i++) {
        if (strcmp(argv[1], workloads[i].name) != 0)
            continue;
        for (int argument = 2; argument < argc; argument++)
            workloads[i].run(strtoull(argv[argument], NULL, 10));
        return 0;
    }
    errx(2,
         "usage: known_work span|nested|crowded|no-span|mixed|pooled|alternate|alternate-crowded NUMBER...");
}
