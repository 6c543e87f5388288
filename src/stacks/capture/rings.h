/* A perf ring for each CPU, which all of a node's events write to, and their records in order of time. */
#ifndef ERGON_STACKS_CAPTURE_RINGS_H
#define ERGON_STACKS_CAPTURE_RINGS_H

#include <linux/perf_event.h>

#include "base/containers/heap.h"

/* Every event asks for these. They begin a sample, and end any other record. */
#define RECORD_ID_FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)

struct record_id {
    uint32_t pid;
    uint32_t tid;
    uint64_t time_ns;
    uint64_t event;  /* that was opened */
    uint64_t stream; /* the inherited copy of it */
};

struct record {
    struct perf_event_header header;
    struct record_id id; /* of the thread that was running */
    const void *body;    /* without the header and the id */
    size_t size;
    size_t ring;
    bool may_precede_loss; /* its ring was too full for any record that came next */
};

struct ring {
    int cpu;
    int fd;
    struct perf_event_mmap_page *page;
    uint64_t tail;
    uint64_t head;
    bool was_full;
    struct record next; /* its header and its id */
};

struct rings {
    VECTOR(struct ring) all;
    VECTOR(struct ring *) unread;
    struct ring *current;
    size_t data_size;
    uint32_t stack_size; /* as much as a sample may copy */
    uint32_t burst_stack_size;
    uint64_t until_ns;
    bool has_later_sample;    /* one was left for being later than that */
    uint64_t clock_offset_ns; /* perf's clock is not that of a time namespace */
    uint64_t joined[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

/* What an event needs in order to write to them. It is a dummy, and disabled. */
struct perf_event_attr rings_attributes(void);

/* `rings` is zeroed. `epoll` becomes readable whenever a quarter of a ring has been written. Returns 0 or a
 * negative errno. */
int rings_open(struct rings *rings, int epoll);
void rings_close(struct rings *rings);

/* The second gives each record up to a time that has passed, and then NULL. It is good until the next call.
 */
void rings_begin(struct rings *rings, uint64_t until_ns);
const struct record *rings_next(struct rings *rings);

#endif
