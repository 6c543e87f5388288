/* Reads a hardware counter without entering the kernel, as perf_event_mmap_page describes. */
#ifndef ERGON_PROBE_COUNTERS_USER_READ_H
#define ERGON_PROBE_COUNTERS_USER_READ_H

#include <linux/perf_event.h>
#include <stdbool.h>

#include "base/util.h"

/* In config1, it asks an Arm PMU for such reads. */
#define ARM_USER_READ_BIT 2

typedef const volatile struct perf_event_mmap_page perf_page;

#if defined(__x86_64__)

/* Lets earlier instructions finish, so that they are counted before the read and not after. */
ALWAYS_INLINE void user_read_fence(void)
{
    __asm__ volatile("lfence" ::: "memory");
}

ALWAYS_INLINE uint64_t user_read_register(uint32_t number)
{
    uint32_t low;
    uint32_t high;
    __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(number));
    return (uint64_t)high << 32 | low;
}

#else

ALWAYS_INLINE void user_read_fence(void)
{
    __asm__ volatile("isb" ::: "memory");
}

/* The register's number is part of the instruction. */
#define USER_READ_CASE(number, name)                                                                         \
    case number:                                                                                             \
        __asm__ volatile("mrs %0, " name : "=r"(value));                                                     \
        break;
#define USER_READ_ONE(n) USER_READ_CASE(n, "pmevcntr" #n "_el0")
/* clang-format off */
#define USER_READ_TEN(tens)                                                                                  \
    USER_READ_ONE(tens##0) USER_READ_ONE(tens##1) USER_READ_ONE(tens##2) USER_READ_ONE(tens##3)              \
    USER_READ_ONE(tens##4) USER_READ_ONE(tens##5) USER_READ_ONE(tens##6) USER_READ_ONE(tens##7)              \
    USER_READ_ONE(tens##8) USER_READ_ONE(tens##9)
/* clang-format on */

ALWAYS_INLINE uint64_t user_read_register(uint32_t number)
{
    uint64_t value = 0;
    switch (number) {
        USER_READ_TEN()
        USER_READ_TEN(1)
        USER_READ_TEN(2)
        USER_READ_ONE(30)
        USER_READ_CASE(31, "pmccntr_el0")
        USER_READ_CASE(32, "s3_3_c9_c4_0") /* PMICNTR_EL0, the fixed instruction counter of Armv9.4 */
    default:
        break;
    }
    return value;
}

#endif

/* Returns false while the event is not on a counter that this thread may read. */
ALWAYS_INLINE bool user_read(perf_page *page, uint64_t *count)
{
    uint32_t lock;
    uint64_t value;
    do {
        lock = page->lock;
        COMPILER_BARRIER();
        uint32_t index = page->index;
        /* On Arm the capability stays set when access is turned off; only the index tells. */
        if (!page->cap_user_rdpmc || !index)
            return false;
        unsigned unused_bits = (64 - page->pmc_width) & 63;
        int64_t extended = (int64_t)(user_read_register(index - 1) << unused_bits) >> unused_bits;
        value = (uint64_t)page->offset + (uint64_t)extended;
        COMPILER_BARRIER();
    } while (page->lock != lock);
    *count = value;
    return true;
}

#endif
