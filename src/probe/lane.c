#include "probe/lane.h"

#include <errno.h>

#include "base/file.h"
#include "format/layout.h"
#include "probe/recorder.h"

/* A write into the page cache takes a third of this, unless new pages are dear. */
#define SLOW_WRITE_NS_PER_BYTE 1
#define SLOW_WRITES_TOLERATED 8

bool lane_create(struct lane *lane, uint32_t number)
{
    lane->number = number;
    lane->segment.held.fd = -1;
    int error = buffer_create(&lane->file, recorder.plan.buffer_directory, recorder.meta->directory, number,
                              recorder.plan.run_id);
    if (error && !lane->file.buffer)
        recorder_warn("a thread was not recorded: there was no memory for its buffer");
    else if (error)
        recorder_warn("a buffer was kept in private memory (%s), where a crash would lose its last records%s",
                      file_error_text(error),
                      error == -ENOSPC ? "; make room in /dev/shm or give --buffer-dir" : "");
    return lane->file.buffer != NULL;
}

uint8_t *lane_open_block(struct lane *lane, const struct spans_prologue *prologue)
{
    uint8_t *payload = lane->file.buffer->payload;
    struct spans_head head = {.sequence = lane->sequence++};
    memcpy(payload, &head, sizeof head);
    /* A live reader must see the new number before it can see a record overwritten. */
    atomic_thread_fence(memory_order_release);
    return record_put_prologue(payload + sizeof head, prologue);
}

static bool needs_segment(const struct lane *lane, uint64_t now_ns)
{
    return !lane->segment_count || lane->segment.size >= recorder.plan.segment_bytes ||
           excess(now_ns, lane->segment_started_ns) >= recorder.plan.segment_age_ns;
}

static int name_segment(struct lane *lane, uint32_t index)
{
    return file_path(lane->segment.path, LAYOUT_SEGMENT, recorder.meta->directory, lane->number, index);
}

static int start_segment(struct lane *lane, uint64_t now_ns)
{
    lane->segment_started_ns = now_ns;
    struct held_file last = lane->segment.held;
    int error = name_segment(lane, lane->segment_count);
    error = error ? error : appender_create(&lane->segment);
    /* A daemon that has changed user and outlived its launcher can still add to the file that it holds. */
    if (error == -EACCES && last.fd >= 0) {
        lane->segment.held = last;
        return name_segment(lane, lane->segment_count - 1);
    }
    held_file_close(&last);
    lane->segment_count++;
    return error == -EMFILE ? appender_create(&lane->segment) : error;
}

/* New pages are dear under memory pressure, and in a virtual machine that gives free ones back to its host.
 * Reusing the segment's own is then far cheaper, though it is not otherwise. */
static void watch_cost_of_pages(struct lane *lane, size_t size, uint64_t write_ns)
{
    if (lane->slow_writes >= SLOW_WRITES_TOLERATED)
        appender_recycle_cache(&lane->segment);
    else if (size > BUFFER_SIZE / 2)
        lane->slow_writes = write_ns > size * SLOW_WRITE_NS_PER_BYTE ? lane->slow_writes + 1
                                                                     : (uint32_t)excess(lane->slow_writes, 1);
}

bool lane_close_block(struct lane *lane, const uint8_t *end, const struct clock_anchor *now)
{
    struct buffer *buffer = lane->file.buffer;
    memcpy(buffer->payload + offsetof(struct spans_head, end_monotonic_ns), &now->monotonic_ns,
           sizeof(uint64_t));
    atomic_thread_fence(memory_order_release);
    memcpy(buffer->payload + offsetof(struct spans_head, end_tick), &now->tick, sizeof(uint64_t));

    uint8_t *block = (uint8_t *)buffer + offsetof(struct buffer, block);
    size_t size = block_seal(block, BLOCK_SPANS, end);
    if (needs_segment(lane, now->monotonic_ns))
        lane->write_error = start_segment(lane, now->monotonic_ns);
    if (!lane->write_error)
        lane->write_error = appender_write(&lane->segment, block, size);
    if (lane->write_error) {
        buffer->write_error = (uint32_t)-lane->write_error;
        return false;
    }
    atomic_store(&buffer->committed, 0);
    watch_cost_of_pages(lane, size, clock_monotonic_ns() - now->monotonic_ns);
    return true;
}

void lane_retire(struct lane *lane)
{
    appender_close(&lane->segment);
    if (!atomic_load(&lane->file.buffer->committed))
        buffer_unlink(&lane->file);
}
