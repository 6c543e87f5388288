/* A library with one region, in a function that the build names. Its constructor runs it too. */
#include "work.h"

#ifndef NAME
#define NAME plugin
#endif

long run(void);

CASE NAME(void)
{
#pragma omp parallel
    {
#pragma omp barrier
        touch_by_thread();
#pragma omp barrier
    }
}

long run(void)
{
    pages_touched = 0;
    NAME();
    return pages_touched;
}

__attribute__((constructor)) static void run_while_loading(void)
{
    run();
}
