#include "stacks/unwind/call_check.h"

#include <stdlib.h>

#include "base/hash.h"

#define STUBS_MAX 3
#define TAIL_CALLS_MAX 12
#define FUNCTION_BYTES_MAX (64 << 10)

/* Follows stubs and constant pointers, such as the GOT's. A variable may have changed since the call. */
static struct branch resolve(struct call_checker *checker, struct code from, struct branch call)
{
    uint8_t bytes[CODE_AFTER];
    for (int i = 0; i < STUBS_MAX && (call.kind == BRANCH_DIRECT || call.kind == BRANCH_POINTER); i++) {
        uint64_t address = call.target;
        if (call.kind == BRANCH_POINTER && from.binary &&
            frame_tables_is_variable(&checker->rules->tables, from.binary, call.target - from.bias))
            return (struct branch){BRANCH_COMPUTED, 0};
        if (call.kind == BRANCH_POINTER && target_read(address_space_target(checker->space), call.target,
                                                       &address, sizeof address) != sizeof address)
            break;
        from = code_at(checker->rules, checker->space, address, false);
        code_read(&from, checker->space, 0, bytes, CODE_AFTER);
        call = stub_at(bytes, address);
        if (call.kind == BRANCH_NONE)
            return (struct branch){from.is_mapped ? BRANCH_DIRECT : BRANCH_COMPUTED, address};
    }
    return call;
}

struct branch call_of(struct call_checker *checker, const struct code *caller)
{
    uint8_t bytes[CODE_BEFORE];
    code_read(caller, checker->space, -CODE_BEFORE, bytes, sizeof bytes);
    struct branch call = call_before(bytes, caller->pc);
    if (call.kind == BRANCH_DIRECT && !address_space_find(checker->space, call.target))
        call = indirect_call_before(bytes, caller->pc);
    return resolve(checker, *caller, call);
}

/* In the process's addresses. */
static struct function_bounds function_of(struct call_checker *checker, const struct code *code)
{
    struct function_bounds bounds;
    if (code->rule.kind == RULE_NONE ||
        !frame_tables_function(&checker->rules->tables, code->binary, code->address, &bounds))
        return (struct function_bounds){0};
    return (struct function_bounds){bounds.start + code->bias, bounds.end + code->bias};
}

/* Where a function has no frame, as at a tail call. */
static bool has_no_frame(const struct code *code)
{
    const struct rule *rule = &code->rule;
    return rule->kind != RULE_OFFSETS ||
           (rule->cfa_register == REGISTER_STACK && rule->cfa_offset == (HAS_LINK_REGISTER ? 0 : 8));
}

/* TAIL_CALLS_MAX bounds the recursion between these. */
/* NOLINTBEGIN(misc-no-recursion) */
static bool judge(struct call_checker *checker, struct branch call, const struct code *callee,
                  unsigned *tail_calls);

/* Whether the function from `target` to `end` has the callee as its cold part, or a tail call that leads
 * there. Bytes that only look like a jump make the check weaker, never wrong. */
static bool can_jump_to(struct call_checker *checker, const struct code *target, uint64_t end,
                        const struct code *callee, unsigned *tail_calls)
{
    struct function_bounds part = function_of(checker, callee);
    size_t size = min_u64(end - target->pc, FUNCTION_BYTES_MAX);
    AUTO_FREE uint8_t *bytes = heap_zeroed(size + CODE_AFTER, 1);
    code_read(target, checker->space, 0, bytes, size);
    for (size_t at = 0; at < size; at += INSTRUCTION_ALIGNMENT) {
        struct branch jump = jump_at(bytes + at, target->pc + at);
        if (jump.kind == BRANCH_NONE || (jump.kind == BRANCH_DIRECT && jump.target - target->pc < size))
            continue;
        if (jump.kind == BRANCH_DIRECT && jump.target >= part.start && jump.target < part.end)
            return true;
        if (jump.kind == BRANCH_DIRECT && !address_space_find(checker->space, jump.target))
            continue;
        struct code place = code_at(checker->rules, checker->space, target->pc + at, false);
        if (has_no_frame(&place) && (++*tail_calls > TAIL_CALLS_MAX ||
                                     judge(checker, resolve(checker, place, jump), callee, tail_calls)))
            return true;
    }
    return false;
}

static bool judge(struct call_checker *checker, struct branch call, const struct code *callee,
                  unsigned *tail_calls)
{
    if (call.kind != BRANCH_DIRECT)
        return call.kind == BRANCH_COMPUTED || (call.kind == BRANCH_POINTER && callee->binary);
    struct code target = code_at(checker->rules, checker->space, call.target, false);
    if (target.rule.kind == RULE_NONE)
        return !target.binary || callee->rule.kind != RULE_NONE || callee->binary == target.binary ||
               !callee->binary;
    struct function_bounds called = function_of(checker, &target);
    if (!called.end)
        return callee->binary;
    /* No call goes into the middle of a function, but handwritten code's jumps do. */
    if (*tail_calls && called.start != call.target && callee->pc - called.start > called.end - called.start)
        return false;
    return callee->pc - callee->is_return - called.start < called.end - called.start ||
           can_jump_to(checker, &target, called.end, callee, tail_calls);
}
/* NOLINTEND(misc-no-recursion) */

bool call_can_reach(struct call_checker *checker, const struct code *caller, const struct code *callee)
{
    if (!caller->binary)
        return judge(checker, call_of(checker, caller), callee, &(unsigned){0});
    uint64_t key[] = {(uintptr_t)caller->binary, caller->address, (uintptr_t)callee->binary,
                      callee->binary ? callee->address >> (callee->rule.kind == RULE_NONE ? 8 : 0) : 0};
    uint64_t hash = hash_bytes(key, sizeof key) & ~1ULL;
    uint64_t *verdict = &checker->verdicts[(hash >> 1) % CHECKED_CALLS];
    if ((*verdict & ~1ULL) == hash)
        return *verdict & 1;
    struct branch call = call_of(checker, caller);
    bool can = judge(checker, call, callee, &(unsigned){0});
    if (call.kind != BRANCH_POINTER)
        *verdict = hash | can;
    return can;
}
