/* Usage: with_phases THREADS idle|in-span phase|pause CHANGES
 * Prints the CPU microseconds of one change, beside sleeping threads that have each begun a span. */
#include <ergon/ergon.h>

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static sem_t ready;
static bool stays_in_span;

static void *sleep_for_good(void *unused)
{
    ergon_begin(ergon_name("wait"));
    if (!stays_in_span)
        ergon_end(ergon_name("wait"));
    sem_post(&ready);
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    stays_in_span = strcmp(argv[2], "in-span") == 0;
    bool pauses = strcmp(argv[3], "pause") == 0;
    long changes = strtol(argv[4], NULL, 10);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 18);
    sem_init(&ready, 0, 0);
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
        if (pthread_create(&(pthread_t){0}, &small, sleep_for_good, NULL) != 0)
            return 1;
        sem_wait(&ready);
    }
    ergon_id phases[] = {ergon_name("empty"), ergon_name("other")};
    clock_t start = clock();
    for (long i = 0; i < changes; i++) {
        if (pauses)
            (i % 2 ? ergon_resume : ergon_pause)();
        else
            ergon_phase(phases[i % 2]);
    }
    printf("%.1f\n", (double)(clock() - start) * 1e6 / CLOCKS_PER_SEC / (double)changes);
    return 0;
}
