/* A thread's Python frames as they are now, which may be later than its snapshot. */
#ifndef ERGON_STACKS_PYTHON_LIVE_STACK_H
#define ERGON_STACKS_PYTHON_LIVE_STACK_H

#include "stacks/python/code.h"
#include "stacks/unwind/unwind.h"

struct python_frame {
    uint64_t address; /* 0 if it is not known */
    struct code_object *code;
    uint32_t offset; /* of its current instruction */
};

/* One call of _PyEval_EvalFrameDefault. From 3.11 that runs many frames. */
struct activation {
    uint64_t anchor;                   /* a local variable of that call: its cframe or its entry frame */
    const struct python_frame *frames; /* innermost first */
    uint32_t count;
};

struct live_stack {
    uint32_t frame_count;
    uint32_t count;
    bool is_cut;     /* the outermost frames did not fit */
    uint64_t cframe; /* the innermost, in a release that has them */
    struct python_frame frames[CALL_STACK_MAX];
    struct activation activations[CALL_STACK_MAX]; /* innermost first */
};

void live_stack_clear(struct live_stack *stack);

/* Adds the frames of one of a thread's PyThreadStates; or none, if it cannot get a sound chain of them. */
void live_stack_add(struct live_stack *stack, struct codes *codes, uint64_t thread_state);

/* Returns false if there is no frame at that address. One that has returned may still be there. */
bool python_frame_read(struct python_frame *frame, struct codes *codes, uint64_t address, bool is_running);

/* Whether it is the first frame of the activation whose native frame lies in that range. */
bool python_frame_is_entry(struct codes *codes, uint64_t address, uint64_t low, uint64_t high);

#endif
