/* Finds a thread's PyThreadState. It has one for each interpreter that it runs in. */
#ifndef ERGON_STACKS_PYTHON_THREAD_STATES_H
#define ERGON_STACKS_PYTHON_THREAD_STATES_H

#include "base/containers/heap.h"
#include "stacks/python/layout.h"
#include "stacks/python/memory.h"

/* Set the first two to start, and free() the items of `all`. */
struct thread_states {
    const struct python_layout *layout;
    uint64_t runtime;
    uint64_t newest_interpreter;
    bool has_subinterpreters;
    uint64_t next_list_ns;
    VECTOR(struct thread_state {
        uint64_t address;
        uint64_t pthread;
        pid_t tid;
    })
    all;
};

/* Lists them again, unless that would take too large a share of the time. Returns whether it did. */
bool thread_states_list(struct thread_states *states, struct memory *memory, uint64_t now_ns);

/* Whether a thread that has one in the list may have another that is not. */
bool thread_states_may_nest(const struct thread_states *states, struct memory *memory);

/* Whether one from the list still belongs to the thread that it did. */
bool thread_state_is_current(const struct thread_states *states, struct memory *memory,
                             const struct thread_state *state);

#endif
