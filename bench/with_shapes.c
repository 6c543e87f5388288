/* with_shapes SHAPE: each line "SPANS THREADS" has so many threads record so many spans each, as fast as
 * they can. The answer is the ns that a span took on the slowest. */
#include <ergon/ergon.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "now.h"

#define UNITS 200
#define THREADS_MAX 64

static ergon_id units[UNITS];

#define BEGIN(unit) ergon_begin(units[unit])
#define END(unit) ergon_end(units[unit])
#include "harness.h"

static void nested(long spans)
{
    time_nested(spans);
}

static _Thread_local uint64_t state = 1;

static uint32_t draw(void)
{
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (uint32_t)(state >> 33);
}

/* Any of 200 units, half of them with any of 10 as a child: no branch predictor learns this. */
static void random_units(long spans)
{
    while (spans--) {
        uint32_t bits = draw();
        BEGIN(bits / 2 % UNITS);
        if (bits & 1 && spans && spans--) {
            BEGIN(bits / 2 / UNITS % 10);
            END(bits / 2 / UNITS % 10);
        }
        END(bits / 2 % UNITS);
    }
}

static void recursive(long spans) /* NOLINT(misc-no-recursion) */
{
    if (!spans--)
        return;
    BEGIN(0);
    recursive(spans / 2);
    recursive(spans - spans / 2);
    END(0);
}

/* It records nothing, and shows what a second thread costs the first on this machine. */
static void clock_alone(long spans)
{
    for (long i = 0; i < 2 * spans; i++)
        clock_counter();
}

/* As hardware counters do, each moves in every stretch, by a few hundred. */
static uint64_t read_counter(void *number)
{
    static _Thread_local uint64_t counts[4];
    return counts[*(const char *)number - '0'] += 128 + draw() % 1024;
}

static void (*shape)(long spans);
static long spans_each;
static pthread_barrier_t start;

static void *record(void *elapsed_ns)
{
    pthread_barrier_wait(&start);
    double start_ns = now_ns();
    shape(spans_each);
    *(double *)elapsed_ns = now_ns() - start_ns;
    return NULL;
}

static double time_threads(long thread_count)
{
    pthread_t threads[THREADS_MAX];
    double elapsed_ns[THREADS_MAX];
    double slowest_ns = 0;
    if (thread_count < 1 || thread_count > THREADS_MAX)
        abort();
    pthread_barrier_init(&start, NULL, (unsigned)thread_count);
    for (long i = 0; i < thread_count; i++)
        if (pthread_create(&threads[i], NULL, record, &elapsed_ns[i]))
            abort();
    for (long i = 0; i < thread_count; i++) {
        pthread_join(threads[i], NULL);
        slowest_ns = elapsed_ns[i] > slowest_ns ? elapsed_ns[i] : slowest_ns;
    }
    pthread_barrier_destroy(&start);
    return slowest_ns / (double)spans_each;
}

int main(int argc, char **argv)
{
    const char *chosen = argc == 2 ? argv[1] : "";
    shape = strcmp(chosen, "random") == 0      ? random_units
            : strcmp(chosen, "recursive") == 0 ? recursive
            : strcmp(chosen, "clock") == 0     ? clock_alone
                                               : nested;
    for (int i = 0; i < UNITS; i++) {
        char name[64];
        snprintf(name, sizeof name, "solver::kernel_%d", i);
        units[i] = ergon_name(name);
    }
    static char counters[4][8] = {"0th", "1st", "2nd", "3rd"};
    for (int i = 0; i < 4 && strcmp(chosen, "counted") == 0; i++)
        ergon_counter(counters[i], NULL, read_counter, counters[i]);

    for (char line[64]; fgets(line, sizeof line, stdin);) {
        char *rest = NULL;
        spans_each = strtol(line, &rest, 10);
        printf("%f\n", time_threads(strtol(rest, NULL, 10)));
        fflush(stdout);
    }
    return 0;
}
