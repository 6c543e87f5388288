#include "probe/lane.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/warnings/codes.h"
#include "format/record/layout.h"
#include "job/launcher_socket.h"
#include "probe/process_directory.h"
#include "probe/recorder.h"

/* A write into the page cache takes a third of this, unless new pages are dear. */
#define SLOW_WRITE_NS_PER_BYTE 1
#define SLOW_WRITES_TOLERATED 8

/* The only block of a thread is left in the buffer if it is smaller, and the last write is more recent. */
#define SHORT_THREAD_BYTES 1024
#define RECENT_WRITE_NS (10 * NS_PER_MS)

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

static bool write_blocks(struct lane *lane, uint64_t now_ns)
{
    struct buffer *buffer = lane->memory.buffer;
    size_t from = buffer->gap.error ? offsetof(struct buffer, gap_block) : offsetof(struct buffer, block);
    size_t end = offsetof(struct buffer, block) + lane->closed_size;
    lane->write_error = process_directory_require();
    if (!lane->write_error)
        lane->write_error = append(lane, (uint8_t *)buffer + from, end - from, now_ns);
    if (lane->write_error)
        return false;
    atomic_store(&buffer->committed, 0);
    buffer->gap.error = 0;
    lane->written_ns = now_ns;
    lane->written_size = lane->closed_size;
    lane->closed_size = 0;
    return true;
}

/* For a loss that no file of the process can tell of. Once a process is enough. */
static void tell_of_loss(const struct lane *lane, bool may_print)
{
    static _Atomic pid_t told_by;
    if (atomic_load(&told_by) == getpid())
        return;
    const struct gap *gap = &lane->memory.buffer->gap;
    uint64_t ms = (gap->error ? gap->from_ns : excess(lane->closed_from_ns, recorder.loaded_ns)) / NS_PER_MS;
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
static void drop_blocks(struct lane *lane)
{
    struct buffer *buffer = lane->memory.buffer;
    if (!buffer->gap.error)
        buffer->gap.from_ns = excess(lane->closed_from_ns, recorder.loaded_ns);
    buffer->gap.until_ns = excess(lane->closed_until_ns, recorder.loaded_ns);
    buffer->gap.error = (uint64_t)-lane->write_error;
    uint8_t *bytes = (uint8_t *)buffer;
    block_seal(bytes + offsetof(struct buffer, gap_block), BLOCK_GAP, bytes + offsetof(struct buffer, block));
    if (lane_is_private(lane))
        tell_of_loss(lane, false);
    atomic_store(&buffer->committed, 0);
    lane->closed_size = 0;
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

static void leave_batch(void *context)
{
    struct lane *lane = context;
    if (recorder.meta && !recorder_in_vfork_child() && process_directory_require() == 0)
        lane_buffer_leave_batch(&lane->memory);
}

/* A lane that is refused a large buffer asks less and less often. Returns whether the open spans and the
 * reserve fit. */
static bool fit_buffer(struct lane *lane, uint32_t depth)
{
    if (!is_small(lane))
        return true;
    bool needs_large = depth > DEPTH_IN_SMALL_BUFFER || lane->reserve > LANE_RESERVE;
    bool was_full = lane->written_size + lane->reserve > lane->memory.capacity;
    if (lane->memory.is_in_batch && (needs_large || lane->segment_count))
        recorder_run_locked(leave_batch, lane);
    if (lane->memory.is_in_batch)
        return !needs_large;
    if (needs_large) {
        recorder_run_locked(grow_anyway, lane);
        return !is_small(lane);
    }
    if (was_full && __builtin_popcountll(++lane->full_blocks) == 1)
        recorder_run_locked(grow_if_room, lane);
    return true;
}

/* Returns false, having stopped the lane, if the last write has shown that the run is gone. */
static bool check_run(struct lane *lane)
{
    if (!is_gone(lane->write_error))
        return true;
    lane->memory.buffer->write_error = (uint32_t)-lane->write_error;
    tell_of_loss(lane, false);
    return false;
}

static bool has_room_for_thread(const struct lane *lane)
{
    return lane->reserve == LANE_RESERVE && lane->closed_size + 2 * LANE_RESERVE <= lane->memory.capacity;
}

/* Returns false if the lane cannot go on. */
static bool make_room(struct lane *lane, const struct spans_prologue *prologue)
{
    bool is_new_thread = !prologue->thread_block;
    if (lane->closed_size && !lane->write_error && is_new_thread && has_room_for_thread(lane))
        return true;
    /* The last block of a thread may have waited long for the next thread. */
    if (lane->closed_size && (is_new_thread || !lane->write_error))
        write_blocks(lane, clock_monotonic_ns());
    if (!check_run(lane))
        return false;
    if (lane->write_error)
        drop_blocks(lane);
    if (fit_buffer(lane, prologue->depth))
        return true;
    lane->memory.buffer->write_error = ENOMEM;
    return false;
}

uint8_t *lane_open_block(struct lane *lane, const struct spans_prologue *prologue)
{
    if (!make_room(lane, prologue))
        return NULL;
    if (!lane->closed_size)
        lane->closed_from_ns = prologue->start.monotonic_ns;
    lane->has_first_block = !prologue->thread_block;
    uint8_t *payload = lane_payload(lane);
    memset(payload - sizeof(struct block_header), 0, sizeof(struct block_header));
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

/* A write costs a tenth of what a thread does, so short threads that follow each other share one. A process
 * in a batch writes nothing unless it has more to record. */
static bool may_wait(const struct lane *lane, size_t block_size, uint64_t now_ns)
{
    if (lane->memory.is_in_batch)
        return true;
    return lane->has_first_block && block_size < SHORT_THREAD_BYTES && !lane_is_private(lane) &&
           has_room_for_thread(lane) && lane->closed_size < (size_t)BUFFER_SMALL_SIZE &&
           now_ns - lane->written_ns < RECENT_WRITE_NS;
}

bool lane_close_block(struct lane *lane, const uint8_t *end, const struct clock_anchor *now)
{
    uint8_t *payload = lane_payload(lane);
    memcpy(payload + offsetof(struct spans_head, end_monotonic_ns), &now->monotonic_ns, sizeof(uint64_t));
    atomic_thread_fence(memory_order_release);
    memcpy(payload + offsetof(struct spans_head, end_tick), &now->tick, sizeof(uint64_t));

    size_t size = block_seal(payload - sizeof(struct block_header), BLOCK_SPANS, end);
    lane->closed_size += size;
    lane->closed_until_ns = now->monotonic_ns;
    if (!may_wait(lane, size, now->monotonic_ns) && write_blocks(lane, now->monotonic_ns))
        watch_cost_of_pages(lane, lane->written_size, clock_monotonic_ns() - now->monotonic_ns);
    return check_run(lane);
}

void lane_retire(struct lane *lane)
{
    if (lane->memory.is_in_batch && !lane->write_error)
        return;
    if (lane->closed_size && !is_gone(lane->write_error))
        write_blocks(lane, clock_monotonic_ns());
    if (lane->write_error && (is_gone(lane->write_error) || lane_is_private(lane)))
        tell_of_loss(lane, true);
    appender_close(&lane->segment);
    if (!atomic_load(&lane->memory.buffer->committed) ||
        (is_gone(lane->write_error) && appender_is_removed(&recorder.meta->file)))
        lane_buffer_unlink(&lane->memory, lane->number);
}
