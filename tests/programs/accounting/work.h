/* Known work. */
#ifndef ERGON_TESTS_ACCOUNTING_WORK_H
#define ERGON_TESTS_ACCOUNTING_WORK_H

#include <stddef.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static inline void take_faults(size_t count)
{
    size_t size = count * (size_t)getpagesize();
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += (size_t)getpagesize())
        pages[at] = 1;
}

static inline void use_cpu(long ms)
{
    for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;)
        for (volatile int i = 0; i < 10000; i++)
            continue;
}

#endif
