/* Work whose cost is known. */
#ifndef ERGON_TESTS_OPENMP_WORK_H
#define ERGON_TESTS_OPENMP_WORK_H

#include <omp.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGES 500

/* An inlined function would have no symbol to name a region after. */
#define CASE static __attribute__((noinline)) void

static atomic_long pages_touched;

/* Takes one page fault for each. */
static __attribute__((noinline)) void touch(long pages)
{
    size_t page = (size_t)getpagesize();
    size_t size = (size_t)pages * page;
    volatile char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        abort();
    madvise((void *)memory, size, MADV_NOHUGEPAGE);
    for (size_t offset = 0; offset < size; offset += page)
        memory[offset] = 1;
    munmap((void *)memory, size);
    pages_touched += pages;
}

/* 3 * PAGES on a team of two. */
static inline void touch_by_thread(void)
{
    touch(PAGES * (1L + omp_get_thread_num()));
}

#endif
