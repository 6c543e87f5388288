#include "probe/lane.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/warnings/codes.h"
#include "format/record/layout.h"
#include "job/launcher_socket.h"
#include "probe/recorder.h"

/* A write into the page cache takes a third of this, unless new pages are dear. */
#define SLOW_WRITE_NS_PER_BYTE 1
#define SLOW_WRITES_TOLERATED 8

/* A block starts with a list of the open spans, and so many leave a small buffer room for records. */
#define DEPTH_IN_SMALL_BUFFER 512

bool lane_create(struct lane *lane, uint32_t number)
{
    lane->number = number;
    lane->segment.held.fd = -1;
    return lane_buffer_create(&lane->memory, number);
}

static bool needs_segment(const struct lane *lane, uint64_t now_ns)
{
    return !lane->segment_count ||
           (lane->segment.size && (lane->segment.size >= recorder.plan.segment_bytes ||
                                   excess(now_ns, lane->segment_started_ns) >= recorder.plan.segment_age_ns));
}

static int name_segment(struct lane *lane, uint32_t index)
{
    return file_path(lane->segment.path, LAYOUT_SEGMENT, recorder.meta->directory, lane->number, index);
}

/* If it fails, the last segment is still the open one. */
static int start_segment(struct lane *lane, uint64_t now_ns)
{
    struct held_file last = lane->segment.held;
    int error = name_segment(lane, lane->segment_count);
    error = error ? error : appender_create(&lane->segment);
    if (error == -EMFILE) {
        held_file_close(&last);
        error = appender_create(&lane->segment);
    }
    if (error) {
        lane->segment.held = last;
        name_segment(lane, (uint32_t)excess(lane->segment_count, 1));
        return error;
    }
    held_file_close(&last);
    lane->segment_count++;
    lane->segment_started_ns = now_ns;
    return 0;
}

static bool is_gone(int error)
{
    return error == -ENOENT || error == -ESTALE;
}

static int append(struct lane *lane, const uint8_t *data, size_t size, uint64_t now_ns)
{
    /* A process that has changed user, or whose run was moved, can still add to the file that it holds. */
    int error = needs_segment(lane, now_ns) ? start_segment(lane, now_ns) : 0;
    if (!lane->segment_count)
        return error;
    error = appender_write(&lane->segment, data, size);
    /* A limit on sizes is on each file. */
    if (!is_gone(error) && !(error == -EFBIG && lane->segment.size && file_size_allowed(size)))
        return error;
    error = start_segment(lane, now_ns);
    return error ? error : appender_write(&lane->segment, data, size);
}

static bool write_block(struct lane *lane, uint64_t now_ns)
{
    struct buffer *buffer = lane->memory.buffer;
    size_t from = buffer->gap.error ? offsetof(struct buffer, gap_block) : offsetof(struct buffer, block);
    size_t end = offsetof(struct buffer, block) + lane->block_size;
    lane->write_error = append(lane, (uint8_t *)buffer + from, end - from, now_ns);
    if (lane->write_error)
        return false;
    atomic_store(&buffer->committed, 0);
    buffer->gap.error = 0;
    return true;
}

/* For a loss that no file of the process can tell of. Once a process is enough. */
static void tell_of_loss(const struct lane *lane, bool may_print)
{
    static _Atomic pid_t told_by;
    if (atomic_load(&told_by) == getpid())
        return;
    const struct gap *gap = &lane->memory.buffer->gap;
    uint64_t ms = (gap->error ? gap->from_ns : excess(lane->block_start_ns, recorder.loaded_ns)) / NS_PER_MS;
    char message[LAUNCHER_MESSAGE_SIZE];
    warning_format(message, sizeof message,
                   is_gone(lane->write_error) ? WARN_DIRECTORY_REMOVED : WARN_RECORDS_LOST, (int)getpid(),
                   program_invocation_short_name, (unsigned)(ms / 1000), (unsigned)(ms % 1000),
                   file_error_text(lane->write_error));
    bool told = launcher_tell(&recorder.plan, message);
    if (!told && may_print)
        warning_log(message);
    if (told || may_print)
        atomic_store(&told_by, getpid());
}

/* The program must not wait for room on the disk, and there may be some for the next block. */
static void drop_block(struct lane *lane)
{
    struct buffer *buffer = lane->memory.buffer;
    if (!buffer->gap.error)
        buffer->gap.from_ns = excess(lane->block_start_ns, recorder.loaded_ns);
    buffer->gap.until_ns = excess(lane->block_end_ns, recorder.loaded_ns);
    buffer->gap.error = (uint64_t)-lane->write_error;
    uint8_t *bytes = (uint8_t *)buffer;
    block_seal(bytes + offsetof(struct buffer, gap_block), BLOCK_GAP, bytes + offsetof(struct buffer, block));
    if (lane_is_private(lane))
        tell_of_loss(lane, false);
    atomic_store(&buffer->committed, 0);
    lane->write_error = 0;
}

static bool is_small(const struct lane *lane)
{
    return lane->memory.capacity < (size_t)BUFFER_SMALL_SIZE;
}

static void grow_if_room(void *context)
{
    struct lane *lane = context;
    if (recorder.meta && !recorder_in_vfork_child())
        lane_buffer_grow(&lane->memory, lane->number, false);
}

static void grow_anyway(void *context)
{
    struct lane *lane = context;
    if (recorder.meta)
        lane_buffer_grow(&lane->memory, lane->number, true);
}

/* A lane that is refused a large buffer asks less and less often. Returns whether the open spans and the
 * reserve fit. */
static bool fit_buffer(struct lane *lane, uint32_t depth)
{
    if (!is_small(lane))
        return true;
    if (depth > DEPTH_IN_SMALL_BUFFER || lane->reserve > LANE_RESERVE) {
        recorder_run_locked(grow_anyway, lane);
        return !is_small(lane);
    }
    if (lane->block_size + lane->reserve > lane->memory.capacity &&
        __builtin_popcountll(++lane->full_blocks) == 1)
        recorder_run_locked(grow_if_room, lane);
    return true;
}

uint8_t *lane_open_block(struct lane *lane, const struct spans_prologue *prologue)
{
    /* The last block of a thread may have waited long for the next thread. */
    if (lane->write_error && (prologue->thread_block || !write_block(lane, prologue->start.monotonic_ns)))
        drop_block(lane);
    if (!fit_buffer(lane, prologue->depth)) {
        lane->memory.buffer->write_error = ENOMEM;
        return NULL;
    }
    lane->block_start_ns = prologue->start.monotonic_ns;
    uint8_t *payload = lane->memory.buffer->payload;
    struct spans_head head = {.sequence = lane->sequence++};
    memcpy(payload, &head, sizeof head);
    /* A live reader must see the new number before it can see a record overwritten. */
    atomic_thread_fence(memory_order_release);
    return record_put_prologue(payload + sizeof head, prologue);
}

/* New pages are dear under memory pressure, and in a virtual machine that returns free ones to its host:
 * there they cost 18 ns a span, against 4 for recycled ones and 2 elsewhere. So once writes turn slow, the
 * lane frees its older pages. */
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
    struct buffer *buffer = lane->memory.buffer;
    memcpy(buffer->payload + offsetof(struct spans_head, end_monotonic_ns), &now->monotonic_ns,
           sizeof(uint64_t));
    atomic_thread_fence(memory_order_release);
    memcpy(buffer->payload + offsetof(struct spans_head, end_tick), &now->tick, sizeof(uint64_t));

    lane->block_size = block_seal((uint8_t *)buffer + offsetof(struct buffer, block), BLOCK_SPANS, end);
    lane->block_end_ns = now->monotonic_ns;
    if (write_block(lane, now->monotonic_ns))
        watch_cost_of_pages(lane, lane->block_size, clock_monotonic_ns() - now->monotonic_ns);
    if (!is_gone(lane->write_error))
        return true;
    buffer->write_error = (uint32_t)-lane->write_error;
    tell_of_loss(lane, false);
    return false;
}

void lane_retire(struct lane *lane)
{
    if (lane->write_error && !is_gone(lane->write_error))
        write_block(lane, clock_monotonic_ns());
    if (lane->write_error && (is_gone(lane->write_error) || lane_is_private(lane)))
        tell_of_loss(lane, true);
    appender_close(&lane->segment);
    if (!atomic_load(&lane->memory.buffer->committed) ||
        (is_gone(lane->write_error) && appender_is_removed(&recorder.meta->file)))
        lane_buffer_unlink(&lane->memory, lane->number);
}
