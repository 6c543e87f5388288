// Work whose cost is known: one page fault for each page.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

inline void touch(size_t pages)
{
    size_t page_size = sysconf(_SC_PAGESIZE);
    void *memory =
        mmap(nullptr, pages * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, pages * page_size, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < pages; i++)
        static_cast<volatile char *>(memory)[i * page_size] = 1;
    munmap(memory, pages * page_size);
}
