/* Puts a hook's function between a file and a function that it imports.
 *
 * The hooks define none of a runtime's symbols: a program that looks for one would think that it has the
 * runtime. And a process may hold several copies of a runtime, so each wrapper calls what its import was
 * bound to. */
#ifndef ERGON_HOOKS_CORE_WRAPPER_H
#define ERGON_HOOKS_CORE_WRAPPER_H

#include <stdint.h>

#include "hooks/core/imports.h"
#include "hooks/core/wrapper_entries.h"

struct wrapper;
typedef long wrapper_handler(const struct wrapper *wrapper, long *words);

struct wrapper {
    wrapper_handler *handle;
    uintptr_t detail; /* the hook's own */
    long (*target)(long, long, long, long, long, long, long, long, long, long, long, long);
};

static inline long wrapper_forward(const struct wrapper *wrapper, const long *w)
{
    return wrapper->target(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11]);
}

/* As a handler's last act, forwards the call after the handler has returned, so that it takes no more stack
 * than without the hook. Only the first six words may have changed. */
static inline long wrapper_tail_call(const struct wrapper *wrapper, long *words)
{
    words[WRAPPER_WORDS] = (long)wrapper->target;
    return 0;
}

/* Sends the import's calls to `handle`, unless it is bound to nothing. A failure adds a warning. */
void wrapper_install(const struct import *import, wrapper_handler *handle, uintptr_t detail);

#endif
