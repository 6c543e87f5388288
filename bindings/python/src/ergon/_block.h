/* Finds the block that a span is entered for. If that awaits, the span must be async from its start. */
#ifndef ERGON_PYTHON_BLOCK_H
#define ERGON_PYTHON_BLOCK_H

#include <Python.h>

#include <stdbool.h>

struct block {
    bool awaits;
    const void *generator; /* the one that may yield to its consumer inside the block, or NULL */
};

/* Whether this thread is inside any generator or coroutine, each of which has an exception state. */
static inline bool block_may_suspend(void)
{
    return PyThreadState_Get()->exc_info->previous_item;
}

/* For the call of __enter__ that is running. It may leave an exception set, such as KeyboardInterrupt. */
struct block block_find(void) __attribute__((visibility("hidden")));

#endif
