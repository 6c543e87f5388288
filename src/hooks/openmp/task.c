#include "hooks/openmp/task.h"

#include <errno.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "hooks/openmp/region.h"

/* Goes before the task's own data. */
struct header {
    /* Stands in for the start of that data. The third word is a loop's reductions, which the runtime reads.
     */
    uint64_t first_words[3];
    size_t written;
    size_t offset; /* of the task's own data */
    struct gomp_task task;
    ergon_token maker;
};

/* Each thread's, on the heap. */
struct room {
    size_t size;
    char bytes[];
};

static pthread_key_t room_key;
static bool has_room_key;

static void make_room_key(void)
{
    has_room_key = pthread_key_create(&room_key, free) == 0;
}

static struct room *own_room(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_room_key);
    return has_room_key ? pthread_getspecific(room_key) : NULL;
}

static size_t alignment_of(const struct gomp_task *task)
{
    return max_u64((uint64_t)task->alignment, alignof(struct header));
}

static void run(void *data)
{
    const struct header *header = data;
    /* The runtime made no copy, so the maker's data still stands, and the body's own tasks reuse the room. */
    const struct room *room = own_room();
    bool is_in_room = room && (uintptr_t)data - (uintptr_t)room->bytes < room->size;
    void *own = is_in_room ? header->task.data : (char *)data + header->offset;
    if (header->written)
        memcpy(own, header->first_words, header->written);
    struct task_run running = region_task_begin(header->maker);
    if (running.assists || running.was_waiting) {
        header->task.body(own);
        region_task_end(running);
    } else {
        header->task.body(own); /* a tail call, for tasks that nest thousands deep */
    }
}

static void copy(void *to, void *from)
{
    const struct header *header = from;
    /* libomp has put a loop's bounds there already. */
    size_t kept = header->written == 2 * sizeof(uint64_t) ? header->written : 0;
    memcpy((char *)to + kept, (char *)from + kept, sizeof *header - kept);
    header->task.copy((char *)to + header->offset, header->task.data);
}

/* Data with a `copy` may be large, and is not copied twice. */
static size_t copied_size(const struct gomp_task *task)
{
    return task->copy || !task->data ? 0 : (size_t)task->size;
}

size_t task_room(const struct gomp_task *task)
{
    size_t alignment = alignment_of(task);
    return alignment + round_up(sizeof(struct header), alignment) + copied_size(task);
}

void *task_thread_room(const struct gomp_task *task)
{
    struct room *old = own_room();
    size_t size = task_room(task);
    if (old && old->size >= size)
        return old->bytes;
    int saved_errno = errno;
    struct room *room = has_room_key ? malloc(sizeof *room + size) : NULL;
    bool is_kept = room && pthread_setspecific(room_key, room) == 0;
    free(is_kept ? old : room);
    errno = saved_errno;
    if (!is_kept)
        return NULL;
    room->size = size;
    return room->bytes;
}

struct gomp_task task_wrap(const struct gomp_task *task, size_t written, void *room)
{
    size_t alignment = alignment_of(task);
    struct header *header = (struct header *)round_up((uintptr_t)room, alignment);
    size_t offset = round_up(sizeof *header, alignment);
    *header = (struct header){.written = min_u64(written, (uint64_t)task->size),
                              .offset = offset,
                              .task = *task,
                              .maker = ergon_current_path()};
    if (written)
        memcpy(header->first_words, task->data, min_u64(sizeof header->first_words, (uint64_t)task->size));
    if (copied_size(task))
        memcpy((char *)header + offset, task->data, copied_size(task));
    return (struct gomp_task){run, header, task->copy ? copy : NULL, (long)offset + task->size,
                              (long)alignment};
}
