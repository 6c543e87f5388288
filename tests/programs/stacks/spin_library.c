/* A library whose one function, NAME, works for so many milliseconds of CPU time. */
#include <time.h>

#ifndef NAME
#define NAME spin
#endif

void NAME(long milliseconds);

static volatile unsigned sink;

void NAME(long milliseconds)
{
    for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
        for (int i = 0; i < 400000; i++)
            sink++;
}
