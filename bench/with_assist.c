/* A worker assists a span of the main thread, over and over. With an argument it makes spans instead. */
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include <ergon/ergon.h>

#include "now.h"

static bool makes_spans;
static ergon_token launched;

static double time_pairs(long pairs)
{
    ergon_id unit = ergon_name("packet");
    double start = now_ns();
    if (makes_spans) {
        for (long i = 0; i < pairs; i++) {
            ergon_begin(unit);
            ergon_end(unit);
        }
    } else {
        for (long i = 0; i < pairs; i++) {
            ergon_assist_begin(launched);
            ergon_assist_end();
        }
    }
    return (now_ns() - start) / (double)pairs;
}

/* Answers each line, a number of pairs, with the nanoseconds a pair. */
static void *serve(void *unused)
{
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        printf("%f\n", time_pairs(strtol(line, NULL, 10)));
        fflush(stdout);
    }
    return unused;
}

int main(int count, char **arguments)
{
    (void)arguments;
    makes_spans = count > 1;
    ergon_id launch = ergon_name("launch");
    ergon_begin(launch);
    launched = ergon_current();
    pthread_t worker;
    if (!launched || pthread_create(&worker, NULL, serve, NULL) != 0)
        return 1;
    pthread_join(worker, NULL);
    ergon_end(launch);
    return 0;
}
