#include "stacks/capture/rings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "events/counters/perf.h"
#include "stacks/capture/locked_memory.h"

#define RING_MIN (16 << 10)
#define STACK_MAX (63 << 10)
#define BURST_STACK_MIN (2 << 10)
#define BURST_STACK_MAX (16 << 10)
#define BURST_SAMPLES_HELD 64
/* A record of a mapping with a usual path, after one of a loss. */
#define SMALL_RECORD_SIZE 512
/* Another sampler that is starting holds all of the user's allowance of locked memory for a moment. */
#define WAITS_MAX 4
#define WAIT_US 10000

struct perf_event_attr rings_attributes(void)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = RECORD_ID_FIELDS,
        .sample_id_all = 1,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

static void close_all(struct rings *rings)
{
    VECTOR_EACH(ring, &rings->all) {
        munmap(ring->page, rings->data_size + (size_t)getpagesize());
        file_close(ring->fd);
    }
    rings->all.count = 0;
}

/* A ring must hold the samples of a sampler that is kept waiting. The unwinder can read a stack's rest. */
static uint32_t stack_size_for(size_t data_size)
{
    size_t least = min_u64(data_size >= 128 << 10 ? 16 << 10 : 8 << 10, data_size / 4);
    return (uint32_t)min_u64(max_u64(data_size / 16, least), STACK_MAX);
}

/* They are on every CPU, since a program may widen its affinity. Their events are this process's, so that
 * they outlive any command. */
static int open_all(struct rings *rings, int cpu_count, size_t data_size)
{
    struct perf_event_attr attributes = rings_attributes();
    attributes.watermark = 1;
    attributes.wakeup_watermark = (uint32_t)data_size / 4;
    rings->data_size = data_size;
    for (int cpu = 0; cpu < cpu_count; cpu++) {
        int fd = perf_open_on(&attributes, getpid(), cpu, -1);
        if (fd == -ENODEV)
            continue;
        if (fd < 0)
            return fd;
        void *page = mmap(NULL, data_size + (size_t)getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (page == MAP_FAILED) {
            file_close(fd);
            return -ENOMEM;
        }
        *VECTOR_PUSH(&rings->all) = (struct ring){cpu, fd, .page = page};
    }
    return rings->all.count ? 0 : -ENODEV;
}

int rings_open(struct rings *rings, int epoll)
{
    int cpu_count = (int)sysconf(_SC_NPROCESSORS_CONF);
    struct locked_memory memory = locked_memory_begin((size_t)cpu_count, rings_attributes());
    int error = -ENOMEM;
    for (size_t size = memory.ring_size, waits = 0; size >= RING_MIN && error == -ENOMEM;) {
        error = open_all(rings, cpu_count, size);
        if (error)
            close_all(rings);
        if (error == -ENOMEM && waits++ < WAITS_MAX)
            usleep(WAIT_US);
        else
            size /= 2;
    }
    locked_memory_end(&memory);
    rings->stack_size = stack_size_for(rings->data_size);
    rings->burst_stack_size =
        (uint32_t)min_u64(max_u64(rings->data_size / BURST_SAMPLES_HELD, BURST_STACK_MIN), BURST_STACK_MAX);
    clock_namespace_offset(&rings->clock_offset_ns);
    VECTOR_EACH(ring, &rings->all)
        epoll_ctl(epoll, EPOLL_CTL_ADD, ring->fd, &(struct epoll_event){.events = EPOLLIN});
    return error;
}

void rings_close(struct rings *rings)
{
    close_all(rings);
    free(rings->all.items);
    free(rings->unread.items);
}

/* Bytes that wrap around the ring's end are joined in a buffer. */
static const void *bytes_at(struct rings *rings, const struct ring *ring, uint64_t position, size_t size)
{
    const char *data = (const char *)ring->page + ring->page->data_offset;
    size_t offset = position & (rings->data_size - 1);
    size_t first = rings->data_size - offset;
    if (size <= first)
        return data + offset;
    memcpy(rings->joined, data + offset, first);
    memcpy((char *)rings->joined + first, data, size - first);
    return rings->joined;
}

/* Returns whether the ring has a record that is due. */
static bool peek(struct rings *rings, struct ring *ring)
{
    struct record *next = &ring->next;
    if (ring->tail == ring->head)
        return false;
    memcpy(&next->header, bytes_at(rings, ring, ring->tail, sizeof next->header), sizeof next->header);
    size_t id_at =
        next->header.type == PERF_RECORD_SAMPLE ? sizeof next->header : next->header.size - sizeof next->id;
    memcpy(&next->id, bytes_at(rings, ring, ring->tail + id_at, sizeof next->id), sizeof next->id);
    next->id.time_ns += rings->clock_offset_ns;
    bool is_due = next->id.time_ns <= rings->until_ns;
    rings->has_later_sample |= !is_due && next->header.type == PERF_RECORD_SAMPLE;
    return is_due;
}

static void read_head(const struct rings *rings, struct ring *ring)
{
    ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    ring->was_full |= rings->data_size - (ring->head - ring->tail) < SMALL_RECORD_SIZE;
}

/* Whatever caused a record from before `until_ns` was complete by then, and so is in its ring by now. */
void rings_begin(struct rings *rings, uint64_t until_ns)
{
    rings->until_ns = until_ns;
    rings->has_later_sample = false;
    VECTOR_EACH(ring, &rings->all) {
        read_head(rings, ring);
        if (peek(rings, ring))
            *VECTOR_PUSH(&rings->unread) = ring;
    }
}

/* The ring that gave the last record is the last of the unread. */
static void release_current(struct rings *rings)
{
    struct ring *ring = rings->current;
    ring->tail += ring->next.header.size;
    bool has_more = peek(rings, ring);
    /* The kernel reads this word for each record that it writes. */
    if (!has_more || ring->next.header.type == PERF_RECORD_SAMPLE)
        __atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
    rings->unread.count -= !has_more;
    rings->current = NULL;
}

const struct record *rings_next(struct rings *rings)
{
    if (rings->current)
        release_current(rings);
    if (!rings->unread.count)
        return NULL;
    struct ring **last = &rings->unread.items[rings->unread.count - 1];
    struct ring **first = last;
    VECTOR_EACH(other, &rings->unread)
        if ((*other)->next.id.time_ns < (*first)->next.id.time_ns)
            first = other;
    struct ring *ring = rings->current = *first;
    *first = *last;
    *last = ring;

    struct record *record = &ring->next;
    size_t skipped =
        sizeof record->header + (record->header.type == PERF_RECORD_SAMPLE ? sizeof record->id : 0);
    record->size = record->header.size - sizeof record->header - sizeof record->id;
    record->body = bytes_at(rings, ring, ring->tail + skipped, record->size);
    record->ring = (size_t)(ring - rings->all.items);
    record->may_precede_loss = ring->was_full && ring->tail + record->header.size == ring->head;
    ring->was_full &= !record->may_precede_loss;
    return record;
}
