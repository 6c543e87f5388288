#include "hooks/core/ranges.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>

#include "base/hash.h"
#include "base/pages.h"
#include "base/util.h"
#include "hooks/core/warn.h"

#define MAX_DEPTH 1023
#define MAX_ASYNC 1024
#define MAX_DOMAINS 16
#define LARGEST_BATCH_BITS 5

struct frame {
    /* NULL above the top of the stack, and in an open frame whose range another thread has ended. */
    _Atomic(const void *) key;
    ergon_id unit;
    bool is_merged; /* into the frame below, whose unit it has */
};

/* Free while its depth is 0. */
struct open_domain {
    const void *domain;
    unsigned depth;
};

/* Other threads search a stack at any time, so it is never unmapped: it passes to a later thread. */
struct stack {
    struct stack *next;
    atomic_bool owned;
    unsigned depth;
    struct open_domain domains[MAX_DOMAINS];
    struct frame frames[MAX_DEPTH];
};

struct async_slot {
    _Atomic(const void *) key;
    ergon_token span;
};

/* The default TLS model allocates on a thread's first access. This one draws on a small reserve that
 * the program's own libraries may need, so it holds only a pointer. */
#ifndef RANGES_TLS_MODEL
#define RANGES_TLS_MODEL "initial-exec"
#endif
static _Thread_local struct stack *own_stack __attribute__((tls_model(RANGES_TLS_MODEL)));
static _Atomic(struct stack *) all_stacks;
static pthread_key_t release_key;
static struct async_slot *async_slots;

/* libergon ends the spans that a thread leaves open. */
static void release_stack(void *released)
{
    struct stack *stack = released;
    while (stack->depth)
        atomic_store(&stack->frames[--stack->depth].key, NULL);
    memset(stack->domains, 0, sizeof stack->domains);
    own_stack = NULL;
    atomic_store(&stack->owned, false);
}

static struct stack *reuse_or_map_stack(void)
{
    for (struct stack *stack = atomic_load(&all_stacks); stack; stack = stack->next)
        if (!atomic_load(&stack->owned) && !atomic_exchange(&stack->owned, true))
            return stack;

    /* Ever more at a time, so that thousands of threads leave the program its mappings. */
    static atomic_uint batches;
    size_t count = (size_t)1 << min_u64(atomic_fetch_add(&batches, 1), LARGEST_BATCH_BITS);
    struct stack *batch = pages_allocate(count * sizeof *batch);
    if (!batch)
        return NULL;
    atomic_init(&batch->owned, true);
    for (struct stack *stack = batch; stack < batch + count; stack++) {
        stack->next = atomic_load(&all_stacks);
        while (!atomic_compare_exchange_weak(&all_stacks, &stack->next, stack))
            continue;
    }
    return batch;
}

static NOINLINE struct stack *acquire_stack(void)
{
    int saved_errno = errno;
    own_stack = reuse_or_map_stack();
    if (own_stack)
        pthread_setspecific(release_key, own_stack);
    else
        HOOK_WARN_ONCE(WARN_RANGES_OUT_OF_MEMORY);
    errno = saved_errno;
    return own_stack;
}

static void prepare_once(void)
{
    if (pthread_key_create(&release_key, release_stack) == 0)
        async_slots = pages_allocate(MAX_ASYNC * sizeof *async_slots);
    if (!async_slots)
        HOOK_WARN_ONCE(WARN_RANGES_OUT_OF_MEMORY);
    /* Mapped at the first range, this could come between two sections of a collector's heap. */
    struct stack *first = reuse_or_map_stack();
    if (first)
        atomic_store(&first->owned, false);
}

bool ranges_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, prepare_once);
    errno = saved_errno;
    return async_slots != NULL;
}

ALWAYS_INLINE const void *key_at(struct stack *stack, unsigned index)
{
    return atomic_load_explicit(&stack->frames[index].key, memory_order_relaxed);
}

ALWAYS_INLINE void pop(struct stack *stack)
{
    struct frame *frame = &stack->frames[--stack->depth];
    atomic_store_explicit(&frame->key, NULL, memory_order_relaxed);
    if (LIKELY(!frame->is_merged))
        ergon_end(frame->unit);
}

ALWAYS_INLINE void pop_ended_elsewhere(struct stack *stack)
{
    while (stack->depth && UNLIKELY(!key_at(stack, stack->depth - 1)))
        pop(stack);
}

ALWAYS_INLINE bool push(const void *key, ergon_id unit, bool is_merged)
{
    struct stack *stack = LIKELY(own_stack) ? own_stack : acquire_stack();
    if (UNLIKELY(!stack || !unit))
        return false;
    pop_ended_elsewhere(stack);
    if (UNLIKELY(stack->depth == MAX_DEPTH)) {
        HOOK_WARN_ONCE(WARN_RANGES_TOO_DEEP);
        return false;
    }
    struct frame *frame = &stack->frames[stack->depth++];
    frame->unit = unit;
    frame->is_merged = is_merged;
    atomic_store_explicit(&frame->key, key, memory_order_relaxed);
    return true;
}

void range_begin(const void *key, ergon_id unit)
{
    if (push(key, unit, false))
        ergon_begin(unit);
}

ergon_id range_innermost(void)
{
    struct stack *stack = own_stack;
    return stack && stack->depth && key_at(stack, stack->depth - 1) ? stack->frames[stack->depth - 1].unit
                                                                    : 0;
}

void range_begin_merged(const void *key)
{
    push(key, range_innermost(), true);
}

static bool replace_key(_Atomic(const void *) *slot, const void *expected, const void *key)
{
    return atomic_load_explicit(slot, memory_order_relaxed) == expected &&
           atomic_compare_exchange_strong(slot, &expected, key);
}

/* Each key has its own place to start, so that a search is short however many ranges are open. */
static struct async_slot *probe_async(const void *key, unsigned step)
{
    return &async_slots[(hash_u64((uintptr_t)key) + step) % MAX_ASYNC];
}

void range_begin_async(const void *key, ergon_id unit)
{
    if (own_stack)
        pop_ended_elsewhere(own_stack);
    for (unsigned i = 0; i < MAX_ASYNC; i++) {
        struct async_slot *slot = probe_async(key, i);
        if (replace_key(&slot->key, NULL, key)) {
            /* The runtime orders a range's begin before its end, so the token needs no barrier of its own. */
            slot->span = ergon_async_begin(unit);
            return;
        }
    }
    HOOK_WARN_ONCE(WARN_RANGES_TOO_MANY_ASYNC);
}

static bool end_async(const void *key)
{
    for (unsigned i = 0; i < MAX_ASYNC; i++) {
        struct async_slot *slot = probe_async(key, i);
        if (atomic_load_explicit(&slot->key, memory_order_relaxed) != key)
            continue;
        if (slot->span)
            ergon_async_end(slot->span);
        atomic_store_explicit(&slot->key, NULL, memory_order_release);
        return true;
    }
    return false;
}

static bool end_below_top(struct stack *stack, const void *key)
{
    for (unsigned index = stack->depth; index-- > 0;) {
        if (key_at(stack, index) != key)
            continue;
        pop_ended_elsewhere(stack);
        bool cuts_short = stack->depth > index + 1;
        while (stack->depth > index)
            pop(stack);
        if (cuts_short)
            HOOK_WARN_ONCE(WARN_RANGE_ENDED_OUT_OF_ORDER);
        return true;
    }
    return false;
}

/* The owner may be pushing and popping meanwhile. No other range has this key, so the exchange can only
 * succeed on the right frame. */
static void mark_ended_elsewhere(const void *key)
{
    for (struct stack *stack = atomic_load(&all_stacks); stack; stack = stack->next) {
        for (unsigned index = 0; index < MAX_DEPTH; index++) {
            if (replace_key(&stack->frames[index].key, key, NULL)) {
                HOOK_WARN_ONCE(WARN_RANGE_ENDED_ELSEWHERE);
                return;
            }
        }
    }
}

static NOINLINE void end_unusual(struct stack *stack, const void *key)
{
    if (!(stack && end_below_top(stack, key)) && !end_async(key))
        mark_ended_elsewhere(key);
}

void range_end(const void *key)
{
    struct stack *stack = own_stack;
    if (LIKELY(stack && stack->depth && key_at(stack, stack->depth - 1) == key))
        pop(stack);
    else
        end_unusual(stack, key);
    if (LIKELY(stack))
        pop_ended_elsewhere(stack);
}

static struct open_domain *find_open(const void *domain)
{
    for (unsigned i = 0; own_stack && i < MAX_DOMAINS; i++)
        if (own_stack->domains[i].depth && own_stack->domains[i].domain == domain)
            return &own_stack->domains[i];
    return NULL;
}

/* The level goes in bits that no address uses. */
static const void *level_key(const struct open_domain *open, unsigned level)
{
    return (const void *)((uintptr_t)open | (uintptr_t)level << 52);
}

int range_push(const void *domain, ergon_id unit)
{
    if (UNLIKELY(!own_stack && !acquire_stack()))
        return -1;
    struct open_domain *open = find_open(domain);
    for (unsigned i = 0; !open && i < MAX_DOMAINS; i++)
        if (!own_stack->domains[i].depth)
            open = &own_stack->domains[i];
    if (UNLIKELY(!open)) {
        HOOK_WARN_ONCE(WARN_RANGES_TOO_MANY_DOMAINS);
        return -1;
    }
    open->domain = domain;
    unsigned level = open->depth++;
    if (LIKELY(level < MAX_DEPTH))
        range_begin(level_key(open, level), unit);
    else
        HOOK_WARN_ONCE(WARN_RANGES_TOO_DEEP);
    return (int)level;
}

int range_pop(const void *domain)
{
    struct open_domain *open = find_open(domain);
    if (UNLIKELY(!open)) {
        HOOK_WARN_ONCE(WARN_RANGE_POP_UNMATCHED);
        return -1;
    }
    unsigned level = --open->depth;
    if (LIKELY(level < MAX_DEPTH))
        end_below_top(own_stack, level_key(open, level));
    return (int)level;
}

ergon_id range_name(const char *name)
{
    return ergon_name(name && *name ? name : "[unnamed]");
}
