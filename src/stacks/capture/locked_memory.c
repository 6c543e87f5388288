#include "stacks/capture/locked_memory.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "events/counters/perf.h"

#define RING_MAX (2 << 20)
#define RING_AMPLE (256 << 10)
#define RING_ENOUGH (32 << 10)
#define ALL_RINGS_AMPLE (8 << 20)

/* The largest power of two that fits, with its first page; or 0. */
static size_t ring_within(uint64_t room, size_t most)
{
    size_t size = most;
    while (size && size + (size_t)getpagesize() > room)
        size /= 2;
    return size < (size_t)getpagesize() ? 0 : size;
}

static uint64_t shared_allowance(void)
{
    char text[32];
    uint64_t kib = 0;
    if (file_read_text(text, sizeof text, "/proc/sys/kernel/perf_event_mlock_kb") > 0)
        text_to_u64(text, &kib);
    return kib * 1024 * (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
}

/* Returns false if what is left of the allowance is too little for it. */
static bool add_filler(struct locked_memory *memory, struct perf_event_attr *dummy, size_t size)
{
    int fd = perf_open(dummy, 0, -1);
    void *start = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    file_close(fd);
    if (start == MAP_FAILED)
        return false;
    if (proc_number("/proc/self/status", "VmPin")) {
        munmap(start, size);
        return false;
    }
    *VECTOR_PUSH(&memory->fillers) = (struct filler){start, size};
    return true;
}

static void fill_allowance(struct locked_memory *memory, struct perf_event_attr *dummy, uint64_t left)
{
    size_t most = (size_t)1 << 30;
    for (size_t size; (size = ring_within(left, most));) {
        if (add_filler(memory, dummy, size + (size_t)getpagesize()))
            left -= size + (size_t)getpagesize();
        else
            most = size / 2;
    }
}

struct locked_memory locked_memory_begin(size_t ring_count, struct perf_event_attr dummy)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    uint64_t harmless = limit.rlim_cur / LOCKED_LIMIT_SHARE;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_MEMLOCK, &limit);

    size_t wanted = RING_MAX;
    while (wanted > RING_AMPLE && wanted * ring_count > ALL_RINGS_AMPLE)
        wanted /= 2;
    uint64_t allowance = shared_allowance();
    struct locked_memory memory = {.ring_size = ring_within(limit.rlim_max / ring_count, wanted)};
    if (memory.ring_size < RING_ENOUGH)
        memory.ring_size = ring_within(allowance / 2 / ring_count, wanted);
    else if (min_u64(memory.ring_size * ring_count, allowance) > harmless)
        fill_allowance(&memory, &dummy, allowance);
    return memory;
}

void locked_memory_end(struct locked_memory *memory)
{
    VECTOR_EACH(filler, &memory->fillers)
        munmap(filler->start, filler->size);
    free(memory->fillers.items);
}
