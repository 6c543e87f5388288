#include "probe/arena.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/pages.h"
#include "probe/recorder.h"

#define SMALLEST_CHUNK (64UL << 10)

/* It starts its own mapping. */
struct chunk {
    _Alignas(LINE_PAIR_SIZE) struct chunk *previous;
    size_t size;
    size_t used;
};

static struct chunk *_Atomic newest;
static size_t total_size;
static struct chunk *for_children;
static struct chunk *inherited;

static struct chunk *map_chunk(size_t size)
{
    struct chunk *chunk = pages_reserve(size);
    /* After mlockall(), the limit is for the program's own memory. */
    if (chunk)
        syscall(SYS_munlock, chunk, size);
    pages_wipe_on_fork(chunk, size, true);
    return chunk;
}

/* Each adds a quarter, so there are few, and little address space lies unused. */
static struct chunk *add_chunk(size_t wanted)
{
    size_t size = max_u64(sizeof(struct chunk) + wanted, max_u64(SMALLEST_CHUNK, total_size / 4));
    bool takes_inherited = inherited && size == SMALLEST_CHUNK;
    struct chunk *chunk = takes_inherited ? inherited : map_chunk(size);
    if (!chunk)
        return NULL;
    if (takes_inherited)
        inherited = NULL;
    *chunk = (struct chunk){newest, size, sizeof *chunk};
    total_size += size;
    newest = chunk;
    return chunk;
}

void *arena_allocate(size_t size)
{
    size = round_up(size, LINE_PAIR_SIZE);
    sigset_t saved;
    recorder_lock(&saved);
    struct chunk *chunk = newest;
    if (!chunk || size > chunk->size - chunk->used)
        chunk = add_chunk(size);
    char *memory = chunk ? (char *)chunk + chunk->used : NULL;
    if (memory) {
        chunk->used += size;
        pages_touch(memory, size);
    }
    recorder_unlock(&saved);
    return memory;
}

void arena_wipe_on_fork(bool wipe)
{
    for (struct chunk *chunk = newest; chunk; chunk = chunk->previous)
        pages_wipe_on_fork(chunk, chunk->size, wipe);
}

void arena_prepare_for_children(void)
{
    if (!for_children)
        for_children = map_chunk(SMALLEST_CHUNK);
}

void arena_forget_parent(void)
{
    inherited = for_children;
    for_children = NULL;
    newest = NULL;
    total_size = 0;
}
