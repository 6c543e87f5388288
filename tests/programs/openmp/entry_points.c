/* Calls each function of libgomp that starts a region, since no one compiler emits them all. */
#include <stdbool.h>
#include <stdio.h>

#include "work.h"

#define LOOP void (*body)(void *), void *data, unsigned threads, long start, long end, long step

void GOMP_parallel_start(void (*body)(void *), void *data, unsigned threads);
void GOMP_parallel_sections_start(void (*body)(void *), void *data, unsigned threads, unsigned count);
void GOMP_parallel_loop_static_start(LOOP, long chunk);
void GOMP_parallel_loop_dynamic_start(LOOP, long chunk);
void GOMP_parallel_loop_guided_start(LOOP, long chunk);
void GOMP_parallel_loop_runtime_start(LOOP);
void GOMP_parallel_end(void);
void GOMP_parallel_loop_static(LOOP, long chunk, unsigned flags);
void GOMP_parallel_loop_dynamic(LOOP, long chunk, unsigned flags);
void GOMP_parallel_loop_guided(LOOP, long chunk, unsigned flags);
void GOMP_parallel_loop_nonmonotonic_dynamic(LOOP, long chunk, unsigned flags);
void GOMP_parallel_loop_nonmonotonic_guided(LOOP, long chunk, unsigned flags);
void GOMP_parallel_loop_runtime(LOOP, unsigned flags);
void GOMP_parallel_loop_nonmonotonic_runtime(LOOP, unsigned flags);
void GOMP_parallel_loop_maybe_nonmonotonic_runtime(LOOP, unsigned flags);
bool GOMP_loop_runtime_next(long *start, long *end);
void GOMP_loop_end_nowait(void);
unsigned GOMP_sections_next(void);
void GOMP_sections_end_nowait(void);

CASE team(void *pages)
{
    touch(*(long *)pages);
}

CASE sections(void *pages)
{
    while (GOMP_sections_next())
        touch(*(long *)pages);
    GOMP_sections_end_nowait();
}

CASE loop(void *pages)
{
    for (long start, end; GOMP_loop_runtime_next(&start, &end);)
        for (long i = start; i < end; i += 2)
            touch(*(long *)pages);
    GOMP_loop_end_nowait();
}

static void finish(void (*body)(void *), long *pages)
{
    body(pages);
    GOMP_parallel_end();
}

int main(void)
{
    long pages = PAGES;
    GOMP_parallel_start(team, &pages, 2);
    finish(team, &pages);
    GOMP_parallel_sections_start(sections, &pages, 2, 3);
    finish(sections, &pages);

#define THREE_TURNS loop, &pages, 2, 10, 16, 2
    GOMP_parallel_loop_static_start(THREE_TURNS, 1);
    finish(loop, &pages);
    GOMP_parallel_loop_dynamic_start(THREE_TURNS, 1);
    finish(loop, &pages);
    GOMP_parallel_loop_guided_start(THREE_TURNS, 1);
    finish(loop, &pages);
    GOMP_parallel_loop_runtime_start(THREE_TURNS);
    finish(loop, &pages);
    GOMP_parallel_loop_static(THREE_TURNS, 1, 0);
    GOMP_parallel_loop_dynamic(THREE_TURNS, 1, 0);
    GOMP_parallel_loop_guided(THREE_TURNS, 1, 0);
    GOMP_parallel_loop_nonmonotonic_dynamic(THREE_TURNS, 1, 0);
    GOMP_parallel_loop_nonmonotonic_guided(THREE_TURNS, 1, 0);
    GOMP_parallel_loop_runtime(THREE_TURNS, 0);
    GOMP_parallel_loop_nonmonotonic_runtime(THREE_TURNS, 0);
    GOMP_parallel_loop_maybe_nonmonotonic_runtime(THREE_TURNS, 0);
    printf("%ld\n", (long)pages_touched);
    return 0;
}
