#include <Python.h>

#include "_stack.h"

#include <pthread.h>

#include "_libergon.h"

#define BUCKET_BITS 12

static _Thread_local struct {
    struct entry *top;
    size_t depth;
} stack;

/* By the address that they are parked with, the outermost first. Python need not have a GIL. */
static struct entry *parked[1 << BUCKET_BITS];
static pthread_mutex_t parked_lock = PTHREAD_MUTEX_INITIALIZER;

/* Entries that have ended, to be used again. Only a GIL makes that safe. */
static struct entry *spare;

size_t stack_depth(void)
{
    return stack.depth;
}

static struct entry **bucket_of(const void *key)
{
    return &parked[(uintptr_t)key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
}

static inline void push(struct entry *entry)
{
    entry->next = stack.top;
    stack.top = entry;
    stack.depth++;
    if (entry->kind == ENTRY_SPAN) {
        ergon.begin(entry->unit);
        return;
    }
    if (entry->kind == ENTRY_ASYNC_SPAN && !entry->token)
        entry->token = ergon.async_begin(entry->unit);
    ergon.assist_begin(entry->token);
}

static inline struct entry *pop(void)
{
    struct entry *entry = stack.top;
    stack.top = entry->next;
    stack.depth--;
    if (entry->kind == ENTRY_SPAN)
        ergon.end(entry->unit);
    else
        ergon.assist_end();
    return entry;
}

static inline struct entry *end_async_span(struct entry *entry)
{
    if (entry->kind == ENTRY_ASYNC_SPAN && entry->token) {
        ergon.async_end(entry->token);
        entry->token = 0;
    }
    return entry;
}

static void park(struct entry *entry, const void *key)
{
    entry->parked_with = key;
    pthread_mutex_lock(&parked_lock);
    entry->next = *bucket_of(key);
    __atomic_store_n(bucket_of(key), entry, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&parked_lock);
}

/* Takes out the first entry that is parked with `key`, or else is of `guard`. One of the two is NULL. */
static struct entry *take(struct entry **link, const void *key, const void *guard)
{
    pthread_mutex_lock(&parked_lock);
    while (*link && (key ? (*link)->parked_with != key : (*link)->guard != guard))
        link = &(*link)->next;
    struct entry *entry = *link;
    if (entry)
        __atomic_store_n(link, entry->next, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&parked_lock);
    return entry;
}

static bool is_empty(struct entry *const *bucket)
{
    return !__atomic_load_n(bucket, __ATOMIC_RELAXED);
}

void stack_park_above(size_t depth, const void *coroutine)
{
    while (stack.depth > depth)
        park(pop(), coroutine);
}

void stack_park_generator(const void *generator)
{
    while (stack.top && stack.top->generator == generator)
        park(end_async_span(pop()), generator);
}

void stack_unpark(const void *generator_or_coroutine)
{
    struct entry **bucket = bucket_of(generator_or_coroutine);
    for (struct entry *entry; !is_empty(bucket) && (entry = take(bucket, generator_or_coroutine, NULL));)
        push(entry);
}

bool stack_enter(const struct entry *entry)
{
    struct entry *copy = spare ? spare : PyMem_Malloc(sizeof *copy);
    if (!copy) {
        PyErr_NoMemory();
        return false;
    }
    if (spare)
        spare = copy->next;
    *copy = *entry;
    push(copy);
    return true;
}

static inline void discard(struct entry *entry)
{
    end_async_span(entry);
#ifdef Py_GIL_DISABLED
    PyMem_Free(entry);
#else
    entry->next = spare;
    spare = entry;
#endif
}

static __attribute__((noinline)) bool exit_from_elsewhere(const void *guard, uint32_t unit)
{
    size_t depth = stack.depth;
    for (const struct entry *entry = stack.top; entry; entry = entry->next, depth--) {
        if (entry->guard == guard && entry->unit == unit) {
            stack_park_above(depth, &stack);
            discard(pop());
            stack_unpark(&stack);
            return false;
        }
    }
    /* One task may leave a span open for another to end. */
    for (size_t i = 0; i < Py_ARRAY_LENGTH(parked); i++) {
        struct entry *entry = is_empty(&parked[i]) ? NULL : take(&parked[i], NULL, guard);
        if (entry) {
            discard(entry);
            return true;
        }
    }
    /* Another object began it, or C code did, or libergon will warn that nothing did. */
    if (stack.top && stack.top->unit == unit)
        discard(pop());
    else if (unit)
        ergon.end(unit);
    else
        ergon.assist_end();
    return true;
}

bool stack_exit(const void *guard, uint32_t unit)
{
    if (!stack.top || stack.top->guard != guard || stack.top->unit != unit)
        return exit_from_elsewhere(guard, unit);
    discard(pop());
    return true;
}
