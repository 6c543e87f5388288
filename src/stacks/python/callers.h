/* Who was last seen to call each function. It stands in for the callers of a frame that returned before the
 * heap could be read. */
#ifndef ERGON_STACKS_PYTHON_CALLERS_H
#define ERGON_STACKS_PYTHON_CALLERS_H

#include "stacks/python/position.h"

#define CALLERS_KEPT (1 << 14)

struct caller {
    uint64_t callee;
    uint64_t seen_ns;
    uint64_t anchor; /* of their activation */
    uint64_t code_key;
    uint64_t address;                /* of its frame */
    const struct stack_frame *frame; /* NULL if the callee began the activation */
};

/* Zero it to start. */
struct callers {
    uint64_t thread; /* a hash of the one that the calls below are about */
    struct caller kept[CALLERS_KEPT];
};

/* What was seen nearer to the snapshot's time is kept, which matters when the sampler has fallen behind. */
void callers_note(struct callers *callers, struct codes *codes, const struct activation *activation,
                  uint64_t snapshot_ns);

/* Frames lie end to end, so a frame's address says much about its callers. This gives the caller of the same
 * code at the nearest address, in an activation at the same place. Returns NULL if none is known. */
const struct caller *callers_find_near(const struct callers *callers, const struct eval_frame *eval,
                                       uint64_t code_key, uint64_t address);

/* The last caller at any address, or NULL. */
const struct caller *callers_find_last(const struct callers *callers, uint64_t code_key);

#endif
