#include "stacks/python/callers.h"

#include "base/hash.h"

static uint64_t callee_of(const struct callers *callers, uint64_t code_key, uint64_t address)
{
    return hash_u64((code_key ^ callers->thread) + address);
}

static void keep(struct callers *callers, uint64_t code_key, uint64_t address, struct caller caller)
{
    caller.callee = callee_of(callers, code_key, address);
    callers->kept[caller.callee % CALLERS_KEPT] = caller;
}

void callers_note(struct callers *callers, struct codes *codes, const struct activation *activation)
{
    struct caller caller = {.address = activation->anchor};
    for (uint32_t i = activation->count; i-- > 0;) {
        const struct python_frame *frame = &activation->frames[i];
        if (frame->code->is_internal)
            continue;
        keep(callers, frame->code->key, frame->address, caller);
        keep(callers, frame->code->key, 0, caller);
        caller = (struct caller){0, frame->code->key, frame->address,
                                 code_frame(codes, frame->code, frame->offset)};
    }
}

const struct caller *callers_find(const struct callers *callers, uint64_t code_key, uint64_t address)
{
    uint64_t callee = callee_of(callers, code_key, address);
    const struct caller *caller = &callers->kept[callee % CALLERS_KEPT];
    return caller->callee == callee ? caller : NULL;
}
