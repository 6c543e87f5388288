#include "probe/lane_buffer.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/warnings/codes.h"
#include "format/record/layout.h"
#include "probe/arena.h"
#include "probe/process_directory.h"
#include "probe/recorder.h"

/* Each large buffer is a mapping. Together they take at most one part in 64 of the usual vm.max_map_count,
 * and of a limit on the address space. */
#define LARGE_BUFFERS_MAX 1024
#define SHARE_OF_ADDRESS_SPACE 64

static struct {
    struct shared_pool *filling; /* has the buffers of the next lanes */
    struct shared_pool *spare;   /* the arena takes nothing back */
    uint32_t large_count;
} pools;

static int create_pool(struct shared_pool **shared, struct buffer_pool_request request)
{
    request.place = recorder.plan.buffer_directory;
    request.directory = recorder.meta->directory;
    request.run_id = recorder.plan.run_id;
    if (!pools.spare)
        pools.spare = arena_allocate(sizeof *pools.spare);
    int error = pools.spare ? buffer_pool_create(&pools.spare->pool, &request) : -ENOMEM;
    *shared = error ? NULL : pools.spare;
    if (!error)
        pools.spare = NULL;
    return error;
}

static void remove_pool(struct shared_pool *shared)
{
    buffer_pool_remove(shared->pool.name);
    if (pools.filling == shared)
        pools.filling = NULL;
}

/* No lane may use it any more. */
static void free_if_unlinked(struct shared_pool *shared)
{
    if (!shared || shared->links)
        return;
    remove_pool(shared);
    buffer_pool_unmap(&shared->pool);
    pools.spare = shared;
}

/* A gap that is still to be written goes with the lane. */
static void carry_gap(struct buffer *to, const struct buffer *from)
{
    if (!from)
        return;
    to->gap_block = from->gap_block;
    to->gap = from->gap;
}

static int move_to_pool(struct lane_buffer *own, uint32_t lane, struct shared_pool *shared)
{
    struct buffer *buffer = buffer_pool_find(&shared->pool, lane);
    carry_gap(buffer, own->buffer);
    int error = buffer_link(recorder.meta->directory, lane, shared->pool.name);
    struct shared_pool *left = error ? shared : own->linked;
    if (!error) {
        *own = (struct lane_buffer){buffer, shared->pool.header.buffer_size - sizeof *buffer, &shared->pool,
                                    .linked = shared};
        shared->links++;
        if (left)
            left->links--;
    }
    free_if_unlinked(left);
    return error;
}

static void move_to_private_memory(struct lane_buffer *own, size_t size, int error)
{
    struct buffer *buffer = arena_allocate(size);
    if (!buffer)
        return;
    recorder_allow_unclean_exit(false);
    recorder_warn(WARN_PRIVATE_BUFFER, file_error_text(error),
                  error == -ENOSPC ? "; make room in /dev/shm or give --buffer-dir" : "");
    carry_gap(buffer, own->buffer);
    *own = (struct lane_buffer){buffer, size - sizeof *buffer, .linked = own->linked};
}

/* Each pool is for as many lanes as there are already, so few buffers lie unused. */
static int move_to_new_small_pool(struct lane_buffer *own, uint32_t lane)
{
    uint32_t count = (uint32_t)min_u64(max_u64(lane, 1), BUFFER_POOL_LANES_MAX);
    while (count > 1 && !file_size_allowed((uint64_t)count * BUFFER_SMALL_SIZE))
        count /= 2;
    int error = create_pool(&pools.filling, (struct buffer_pool_request){.first_lane = lane,
                                                                         .lane_count = count,
                                                                         .size = count * BUFFER_SMALL_SIZE});
    return error ? error : move_to_pool(own, lane, pools.filling);
}

static void move_to_small_buffer(struct lane_buffer *own, uint32_t lane)
{
    /* After a change of user or root, only a new pool of another kind can be linked. */
    if (pools.filling && buffer_pool_find(&pools.filling->pool, lane) &&
        move_to_pool(own, lane, pools.filling) == 0)
        return;
    int error = move_to_new_small_pool(own, lane);
    if (error)
        move_to_private_memory(own, (size_t)BUFFER_SMALL_SIZE, error);
}

bool lane_buffer_create(struct lane_buffer *own, uint32_t lane)
{
    int error = 0;
    if (!lane && process_batch())
        *own = (struct lane_buffer){process_batch_buffer(), BATCH_MEMBER_CAPACITY, process_batch(),
                                    .is_in_batch = true};
    else if ((error = process_directory_require()) != 0)
        move_to_private_memory(own, (size_t)BUFFER_SMALL_SIZE, error);
    else
        move_to_small_buffer(own, lane);
    return own->buffer != NULL;
}

void lane_buffer_leave_batch(struct lane_buffer *own)
{
    move_to_small_buffer(own, 0);
    if (!own->is_in_batch)
        process_batch_leave();
}

static bool may_add_large_buffer(void)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &limit);
    return pools.large_count <
               min_u64(LARGE_BUFFERS_MAX, limit.rlim_cur / SHARE_OF_ADDRESS_SPACE / BUFFER_SIZE) &&
           file_size_allowed((uint64_t)BUFFER_SIZE);
}

void lane_buffer_grow(struct lane_buffer *own, uint32_t lane, bool is_needed)
{
    if (!is_needed && !may_add_large_buffer())
        return;
    struct shared_pool *shared;
    int error = create_pool(
        &shared, (struct buffer_pool_request){
                     .first_lane = lane, .lane_count = 1, .size = BUFFER_SIZE, .is_optional = !is_needed});
    error = error ? error : move_to_pool(own, lane, shared);
    pools.large_count += !error;
    if (error && is_needed)
        move_to_private_memory(own, (size_t)BUFFER_SIZE, error);
}

void lane_buffer_unlink(struct lane_buffer *own, uint32_t lane)
{
    char link[PATH_MAX];
    /* A link that stays, as in a run that was moved, must lead somewhere. Whoever collects it frees the pool.
     */
    if (!own->linked || file_path(link, LAYOUT_BUFFER, recorder.meta->directory, lane) != 0 ||
        (unlink(link) != 0 && !appender_is_removed(&recorder.meta->file)))
        return;
    if (--own->linked->links == 0)
        remove_pool(own->linked);
    own->linked = NULL;
}

void lane_buffer_forget_parent(void)
{
    memset(&pools, 0, sizeof pools);
}
