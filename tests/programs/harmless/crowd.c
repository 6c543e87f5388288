/* Threads that make every kind of call at once, for ThreadSanitizer. */
#include <stdatomic.h>

#include "situation.h"

#define WORKERS 4
#define TURNS 90
#define SPANS_A_TURN 20

static _Atomic ergon_token jobs[WORKERS];
static ergon_token lent;
static atomic_int stop;
static sem_t ready;

static void *assist(void *unused)
{
    ergon_assist_begin(lent);
    empty_spans("short", 1);
    ergon_assist_end();
    return unused;
}

/* Its async spans end on whichever thread comes next. */
static void *make_every_call(void *unused)
{
    for (int turn = 0; turn < TURNS; turn++) {
        char name[32];
        snprintf(name, sizeof name, "name%d", turn);
        ergon_begin(ergon_name(name));
        empty_spans("many", SPANS_A_TURN);
        ergon_token other = atomic_exchange(&jobs[turn % WORKERS], ergon_async_begin(ergon_name("job")));
        if (other)
            ergon_async_end(other);
        ergon_end(ergon_name(name));
        if (turn % 30 == 0)
            join(start(assist, NULL));
    }
    return unused;
}

static uint64_t read_nothing(void *context)
{
    return context != NULL;
}

static void *steer(void *with_pauses)
{
    for (int turn = 0; turn < 50 && !stop; turn++) {
        ergon_phase(ergon_name(turn % 2 ? "odd" : "even"));
        if (turn == 25)
            ergon_counter("mine", "", read_nothing, NULL);
        if (with_pauses) {
            ergon_pause();
            usleep(200);
            ergon_resume();
        }
        usleep(1000);
    }
    return NULL;
}

static void run_crowd(void)
{
    pthread_t threads[WORKERS];
    ergon_begin(ergon_name("owner"));
    lent = ergon_current();
    pthread_t steering = start(steer, arguments[2]);
    for (int i = 0; i < WORKERS; i++)
        threads[i] = start(make_every_call, NULL);
    empty_spans("owners", 1000);
    for (int i = 0; i < WORKERS; i++)
        join(threads[i]);
    stop = 1;
    join(steering);
    for (int i = 0; i < WORKERS; i++)
        if (jobs[i])
            ergon_async_end(jobs[i]);
    ergon_end(ergon_name("owner"));
}

static void *record_for_ever(void *unused)
{
    empty_spans("many", 1000);
    sem_post(&ready);
    while (!stop) {
        empty_spans("many", 100);
        ergon_async_end(ergon_async_begin(ergon_name("job")));
    }
    return unused;
}

static void exit_in_crowd(void)
{
    sem_init(&ready, 0, 0);
    for (int i = 0; i < WORKERS; i++)
        pthread_detach(start(record_for_ever, NULL));
    for (int i = 0; i < WORKERS; i++)
        await(&ready);
    pid_t pid = fork();
    if (pid == 0) {
        empty_spans("child", 1);
        _exit(0);
    }
    CHECK(status_of(pid) == 0);
}

static void nothing(void)
{
}

static const struct situation situations[] = {
    {"nothing", nothing}, {"crowd", run_crowd}, {"exit", exit_in_crowd}};

RUN_SITUATIONS(situations)
