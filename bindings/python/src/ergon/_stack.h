/* The spans and assists that Python code has open.
 *
 * Those of running code are on its thread's stack, and open in libergon. Those of a suspended generator or
 * coroutine are parked with it, and count nothing until it resumes, on any thread. */
#ifndef ERGON_PYTHON_STACK_H
#define ERGON_PYTHON_STACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

enum entry_kind {
    ENTRY_SPAN,       /* a span of the thread, which ends when it is parked */
    ENTRY_ASYNC_SPAN, /* an async span, which the thread assists while it is not parked */
    ENTRY_ASSIST,
};

/* Its pointers to Python objects are only compared. */
struct entry {
    struct entry *next;
    const void *guard;     /* the object whose `with` block this is */
    const void *generator; /* the one at whose `yield` it is parked, or NULL */
    const void *parked_with;
    uint64_t token;
    uint32_t unit; /* 0 for an assist */
    enum entry_kind kind;
};

size_t stack_depth(void);

/* Opens a copy of `entry`. Returns false with an exception set. */
bool stack_enter(const struct entry *entry);

/* Ends the guard's latest entry, on the stack or parked. Returns false if others were open inside it. */
bool stack_exit(const void *guard, uint32_t unit);

/* Parks what lies above `depth` with a coroutine, or for good with NULL. Async spans go on in time. */
void stack_park_above(size_t depth, const void *coroutine);

/* Parks a generator's own entries. Async spans end too, as the time until it resumes is its consumer's. */
void stack_park_generator(const void *generator);

void stack_unpark(const void *generator_or_coroutine);

#pragma GCC visibility pop

#endif
