#include "probe/counters/short_stretch.h"

#include <sys/mman.h>
#include <unistd.h>

#include "probe/recorder.h"

/* No machine serves a fault in twice this time. */
#define LEAST_NS 50
#define MOST_NS 500
/* The CPU may yet run several times faster than it did when it was timed. */
#define PART_OF_FAULT 4
#define MISSES_BEFORE_TIMING 64
#define TIMED_FAULTS 16

static _Atomic uint64_t short_ns = LEAST_NS;
static _Atomic uint32_t misses;

uint64_t short_stretch_ticks(uint64_t rate)
{
    /* On a coarse clock, a stretch can be almost a tick longer than it seems. The rounding allows for that.
     */
    return clock_ns_to_ticks(atomic_load_explicit(&short_ns, memory_order_relaxed), rate);
}

/* Mapping the zero page is the least that a fault can do. */
static uint64_t cheapest_fault_ns(void)
{
    size_t page = (size_t)getpagesize();
    volatile char *pages = mmap(NULL, TIMED_FAULTS * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return 0;
    uint64_t least_ns = UINT64_MAX;
    for (size_t i = 0; i < TIMED_FAULTS; i++) {
        uint64_t start_ns = clock_monotonic_ns();
        uint64_t middle_ns = clock_monotonic_ns();
        (void)pages[i * page];
        least_ns = min_u64(least_ns, excess(clock_monotonic_ns() - middle_ns, middle_ns - start_ns));
    }
    munmap((void *)pages, TIMED_FAULTS * page);
    return least_ns;
}

bool short_stretch_note_miss(void)
{
    if (LIKELY(atomic_load_explicit(&misses, memory_order_relaxed) > MISSES_BEFORE_TIMING) ||
        atomic_fetch_add(&misses, 1) != MISSES_BEFORE_TIMING)
        return false;
    atomic_store(&short_ns, min_u64(max_u64(cheapest_fault_ns() / PART_OF_FAULT, LEAST_NS), MOST_NS));
    return true;
}
