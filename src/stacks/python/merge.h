/* Makes one call stack of a snapshot's native frames and the Python frames that were read after it. */
#ifndef ERGON_STACKS_PYTHON_MERGE_H
#define ERGON_STACKS_PYTHON_MERGE_H

#include "stacks/python/callers.h"
#include "stacks/python/interpreter.h"
#include "stacks/python/position.h"

/* What samples have shown of one binary's _PyEval_EvalFrameDefault. Zero it to start. */
struct eval_facts {
    uint64_t frame_size;
    uint64_t cold_first;
    uint64_t cold_last;
    struct eval_places places;
};

struct merge {
    const struct interpreter *interpreter;
    struct eval_facts *facts;
    struct codes *codes;
    struct callers *callers;
    const struct snapshot *snapshot;
    const struct call_stack *native;
    const struct live_stack *live;
    struct call_stack *merged;
    /* Zero the rest. */
    bool has_python;
    bool is_full;
};

/* Returns false if it found no Python frames. */
bool merge_stacks(struct merge *merge);

#endif
