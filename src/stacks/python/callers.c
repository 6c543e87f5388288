#include "stacks/python/callers.h"

#include "base/hash.h"

#define NEAR_WORDS 256

/* Neighbouring addresses get neighbouring slots. */
static uint64_t callee_of(const struct callers *callers, uint64_t code_key, uint64_t address)
{
    return hash_u64(code_key ^ callers->thread) + address / sizeof address;
}

static void keep(struct callers *callers, uint64_t callee, struct caller caller, uint64_t snapshot_ns)
{
    struct caller *kept = &callers->kept[callee % CALLERS_KEPT];
    caller.callee = callee;
    if (kept->callee != callee || kept->seen_ns + caller.seen_ns <= 2 * snapshot_ns ||
        kept->seen_ns > snapshot_ns)
        *kept = caller;
}

void callers_note(struct callers *callers, struct codes *codes, const struct activation *activation,
                  uint64_t snapshot_ns)
{
    struct caller caller = {.seen_ns = codes->now_ns, .anchor = activation->anchor};
    for (uint32_t i = activation->count; i-- > 0;) {
        const struct python_frame *frame = &activation->frames[i];
        if (frame->code->is_internal)
            continue;
        keep(callers, callee_of(callers, frame->code->key, frame->address), caller, snapshot_ns);
        keep(callers, callee_of(callers, frame->code->key, 0), caller, snapshot_ns);
        caller.code_key = frame->code->key;
        caller.address = frame->address;
        caller.frame = code_frame(codes, frame->code, frame->offset);
    }
}

static const struct caller *find(const struct callers *callers, uint64_t callee)
{
    const struct caller *caller = &callers->kept[callee % CALLERS_KEPT];
    return caller->callee == callee ? caller : NULL;
}

const struct caller *callers_find_near(const struct callers *callers, const struct eval_frame *eval,
                                       uint64_t code_key, uint64_t address)
{
    uint64_t callee = callee_of(callers, code_key, address);
    /* Outwards: 0, 1, -1, 2, -2, ... */
    for (int64_t words = 0; words <= NEAR_WORDS; words = (words <= 0) - words) {
        const struct caller *caller = find(callers, callee + (uint64_t)words);
        if (caller && caller->anchor >= eval->site->stack_pointer && caller->anchor < eval->end)
            return caller;
    }
    return NULL;
}

const struct caller *callers_find_last(const struct callers *callers, uint64_t code_key)
{
    return find(callers, callee_of(callers, code_key, 0));
}
