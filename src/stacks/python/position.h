/* Finds, in a snapshot, which bytecode an activation was running. The frames on the heap have moved on by the
 * time they are read, but _PyEval_EvalFrameDefault keeps its frame and its next instruction in registers or
 * on the C stack. Where depends on the compiler, so that is learnt from the samples that agree with the heap.
 */
#ifndef ERGON_STACKS_PYTHON_POSITION_H
#define ERGON_STACKS_PYTHON_POSITION_H

#include "stacks/python/live_stack.h"
#include "stacks/python/spills.h"

/* Registers, and then the words of the native frame. */
#define PLACE_COUNT (REGISTER_COUNT + 128)

#define CACHED_CALLS 256

/* For one interpreter's binary. Zero it to start. */
struct eval_places {
    uint32_t instruction_votes[PLACE_COUNT];
    uint32_t frame_votes[PLACE_COUNT];
    uint32_t frame_place;
    uint32_t cframe_place; /* of its member current_frame; 0 until it is known */
    struct eval_call {
        uint64_t address;
        struct spills spills;
    } calls[CACHED_CALLS];
};

/* A native frame of _PyEval_EvalFrameDefault. */
struct eval_frame {
    const struct snapshot *snapshot;
    const struct call_site *site;
    const uint64_t (*saved)[SAVED_COUNT]; /* its registers, and then its caller's */
    uint64_t end;                         /* its caller's stack pointer */
    bool is_interrupted;                  /* the snapshot's registers are its own */
    bool is_innermost;
    bool is_returning;             /* it has called the function that clears a frame */
    const struct activation *live; /* the one that is in its place now, or NULL */
};

/* Gives the activation's innermost frame. Returns false if the snapshot does not tell its instruction: it is
 * then whatever frame has been at its address since, and may have no code, or no address either. */
bool position_find(struct eval_places *places, struct codes *codes, const struct live_stack *live,
                   const struct eval_frame *eval, struct python_frame *frame);

#endif
