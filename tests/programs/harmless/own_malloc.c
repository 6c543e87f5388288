/* An allocator that records under its own lock, from the first call that libc makes to the last. */
#include <limits.h>
#include <malloc.h>
#include <stdatomic.h>

#include "situation.h"

#define EXPORTED __attribute__((visibility("default")))
#define HEAP_SIZE (256U << 20)
#define HEADER 16

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int forker_waits;
static _Thread_local const char *unit_name = "other";
static _Thread_local void (*under_lock)(void);

/* A sanitizer brings an allocator of its own. */
#ifndef __SANITIZE_ADDRESS__
static char *heap;
static size_t used;

EXPORTED void *memalign(size_t alignment, size_t size)
{
    pthread_mutex_lock(&lock);
    if (under_lock)
        under_lock();
    ergon_id unit = ergon_name(unit_name);
    ergon_begin(unit);
    heap = heap ? heap : mmap(NULL, HEAP_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    alignment = alignment < HEADER ? HEADER : alignment;
    used = (used + HEADER + alignment - 1) / alignment * alignment;
    char *block = heap + used;
    used += size;
    CHECK(used < HEAP_SIZE);
    memcpy(block - HEADER, &size, sizeof size);
    ergon_end(unit);
    pthread_mutex_unlock(&lock);
    return block;
}

EXPORTED void *malloc(size_t size)
{
    return memalign(HEADER, size);
}

EXPORTED void *calloc(size_t nmemb, size_t size)
{
    return memalign(HEADER, nmemb * size);
}

EXPORTED void *realloc(void *ptr, size_t size)
{
    size_t old_size = 0;
    void *block = memalign(HEADER, size);
    if (!ptr)
        return block;
    memcpy(&old_size, (char *)ptr - HEADER, sizeof old_size);
    return memcpy(block, ptr, old_size < size ? old_size : size);
}

EXPORTED void free(void *ptr)
{
    (void)ptr;
    pthread_mutex_lock(&lock);
    empty_spans("free", 1);
    pthread_mutex_unlock(&lock);
}
#endif

static void before_fork(void)
{
    forker_waits = 1;
    pthread_mutex_lock(&lock);
}

static void after_fork(void)
{
    empty_spans("fork_handler", 1);
    pthread_mutex_unlock(&lock);
}

/* As an allocator's are, these are registered before ergon's, and so run inside them. */
static void register_handlers(void)
{
    pthread_atfork(before_fork, after_fork, after_fork);
}

__attribute__((section(".preinit_array"), used)) static void (*const first)(void) = register_handlers;

static void *allocate(void *name)
{
    unit_name = name;
    for (int i = 0; i < 100; i++) {
        void *volatile block = malloc(24);
        free(block);
    }
    unit_name = "other";
    return NULL;
}

static void allocate_on_threads(void)
{
    allocate("main");
    for (int i = 0; i < 40; i++)
        join(start(allocate, "thread"));
}

static void record_in_last_round(void *key)
{
    static _Thread_local int round;
    if (++round < PTHREAD_DESTRUCTOR_ITERATIONS)
        pthread_setspecific(*(pthread_key_t *)key, key);
    else
        empty_spans("late", 1);
}

static void *set_key(void *key)
{
    pthread_setspecific(*(pthread_key_t *)key, key);
    return NULL;
}

/* As when an allocator empties a thread's cache: its first span comes too late for a destructor of ergon's.
 */
static void record_as_threads_end(void)
{
    pthread_key_t key;
    pthread_key_create(&key, record_in_last_round);
    for (int i = 0; i < 100; i++)
        join(start(set_key, &key));
}

static sem_t holds_lock;

static void wait_for_forker(void)
{
    under_lock = NULL;
    sem_post(&holds_lock);
    while (!forker_waits)
        usleep(100);
}

static void *allocate_while_forking(void *name)
{
    under_lock = wait_for_forker;
    return allocate(name);
}

static void fork_while_allocating(void)
{
    pthread_t thread = start(allocate_while_forking, "thread");
    await(&holds_lock);
    pid_t pid = fork();
    if (pid == 0) {
        allocate("child");
        exit(0);
    }
    SAY("status %d\n", status_of(pid));
    join(thread);
}

static const struct situation situations[] = {
    {"threads", allocate_on_threads}, {"late", record_as_threads_end}, {"fork", fork_while_allocating}};

RUN_SITUATIONS(situations)
