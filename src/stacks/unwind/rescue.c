#include "stacks/unwind/rescue.h"

#define WORD sizeof(uint64_t)
#define FRAME_BYTES_MAX (128 << 10)
#define LEAF_BYTES_MAX (8 << 10)

/* Every stack ends in a root, so one that lies further off says nothing of the frames in between. */
#define ROOT_DISTANCE_MAX 160

/* The registers of the function that a return address at `slot` belongs to. */
static bool return_through(struct walk *walk, uint64_t slot, uint64_t address, struct frame *caller)
{
    caller->registers.known = 0;
    caller->registers.is_interrupted = false;
    caller->registers.values[REGISTER_STACK] = slot + WORD;
    if (!HAS_LINK_REGISTER)
        register_set(&caller->registers, REGISTER_STACK, slot + WORD);
    register_set(&caller->registers, REGISTER_PC, code_address(address));
    return frame_locate(walk, caller);
}

static bool follow_record(struct walk *walk, const struct frame *callee, struct frame *caller)
{
    const struct registers *registers = &callee->registers;
    uint64_t record = registers->values[REGISTER_FRAME];
    uint64_t next = 0;
    uint64_t address = 0;
    if (!register_is_known(registers, REGISTER_FRAME) || record % WORD ||
        record - registers->values[REGISTER_STACK] > FRAME_BYTES_MAX ||
        !stack_memory_read(&walk->memory, record, &next) ||
        !stack_memory_read_return(&walk->memory, record + WORD, &address) ||
        !return_through(walk, record + WORD, address, caller))
        return false;
    register_set(&caller->registers, REGISTER_FRAME, next);
    return true;
}

/* The caller, if the callee has not made a frame. */
static bool return_from_leaf(struct walk *walk, const struct frame *callee, struct frame *caller)
{
    const struct registers *registers = &callee->registers;
    uint64_t slot = registers->values[REGISTER_STACK];
    uint64_t address = 0;
    if (!registers->is_interrupted || !register_is_known(registers, REGISTER_FRAME))
        return false;
#if defined(__aarch64__)
    address = register_is_known(registers, REGISTER_LINK) ? registers->values[REGISTER_LINK] : 0;
    slot -= WORD;
#else
    if (stack_memory_read(&walk->memory, slot, &address) && address == registers->values[REGISTER_FRAME])
        stack_memory_read(&walk->memory, slot += WORD, &address);
#endif
    if (!return_through(walk, slot, address, caller))
        return false;
    register_set(&caller->registers, REGISTER_FRAME, registers->values[REGISTER_FRAME]);
    return true;
}

/* Whether the return address that a leaf would have is the true one, and not left from an earlier call. Of
 * two direct calls, the one whose target is nearer before the pc made this frame. */
static bool is_leaf(struct walk *walk, const struct frame *callee, const struct frame *near,
                    const struct frame *far)
{
    uint8_t bytes[CODE_AFTER];
    uint64_t pc = callee->code.pc;
    code_read(&callee->code, walk->space, 0, bytes, sizeof bytes);
    if (is_at_frame_edge(bytes))
        return true;
    if (HAS_LINK_REGISTER && far && far->code.pc == near->code.pc)
        return false;
    if (near->code.rule.kind != RULE_NONE)
        return HAS_LINK_REGISTER && (stub_at(bytes, pc).kind != BRANCH_NONE ||
                                     call_can_reach(&walk->checker, &near->code, &callee->code) ||
                                     callee->code.binary == near->code.binary);
    struct branch call = call_of(&walk->checker, &near->code);
    if (call.kind != BRANCH_DIRECT)
        return call.kind != BRANCH_NONE && callee->code.binary;
    struct branch other = far ? call_of(&walk->checker, &far->code) : (struct branch){BRANCH_NONE, 0};
    if (other.kind == BRANCH_DIRECT && pc - other.target <= pc - call.target)
        return false;
    return pc - call.target < LEAF_BYTES_MAX || (callee->code.binary && !near->code.binary);
}

bool rescue_by_frame_pointer(struct walk *walk, const struct frame *callee, struct frame *caller)
{
    bool has_record = follow_record(walk, callee, caller);
    struct frame near;
    if ((has_record || HAS_LINK_REGISTER) && return_from_leaf(walk, callee, &near) &&
        is_leaf(walk, callee, &near, has_record ? caller : NULL)) {
        *caller = near;
        return true;
    }
    /* Runtimes make up return addresses, so those are checked only in ordinary code. */
    uint8_t kind = has_record ? caller->code.rule.kind : RULE_NONE;
    return has_record && ((kind != RULE_OFFSETS && kind != RULE_GENERAL) ||
                          call_can_reach(&walk->checker, &caller->code, &callee->code));
}

bool frame_hides_caller(const struct frame *callee)
{
    return HAS_LINK_REGISTER && callee->code.rule.kind == RULE_OFFSETS &&
           !callee->code.rule.saved[SAVED_RETURN];
}

/* Stale return addresses lie among a function's locals, so those are passed over where their size is known.
 */
static uint64_t least_frame_size(struct walk *walk, const struct code *code)
{
    uint64_t start = 0;
    uint64_t end = 0;
    if (code->rule.kind != RULE_OFFSETS || code->rule.cfa_register == REGISTER_STACK ||
        !frame_tables_function(&walk->rules.tables, code->binary, code->address, &start, &end) ||
        code->address - start < PROLOGUE_BYTES)
        return 0;
    uint8_t bytes[PROLOGUE_BYTES];
    code_read(code, walk->space, (int64_t)(start + code->bias - code->pc), bytes, sizeof bytes);
    return code->is_return ? prologue_frame_size(bytes) & -WORD : 0;
}

struct scan scan_start(struct walk *walk, const struct frame *callee, const struct frame *limit)
{
    uint64_t top = round_up(callee->registers.values[REGISTER_STACK], WORD);
    struct scan scan = {.at = top + least_frame_size(walk, &callee->code)};
    scan.end = limit ? excess(limit->registers.values[REGISTER_STACK], WORD) : scan.at + FRAME_BYTES_MAX;
    return scan;
}

/* On AArch64 the frame pointer lies before the return address. On x86-64 only a rule can say where it is. */
static bool restore_frame_pointer(struct walk *walk, const struct frame *callee, uint64_t slot,
                                  struct frame *caller)
{
    int16_t saved = callee->code.rule.saved[SAVED_FRAME];
    uint64_t value = 0;
    if ((HAS_LINK_REGISTER || saved) &&
        stack_memory_read(&walk->memory, HAS_LINK_REGISTER ? slot - WORD : slot + WORD + (uint64_t)saved,
                          &value))
        register_set(&caller->registers, REGISTER_FRAME, value);
    return !HAS_LINK_REGISTER || value - slot < FRAME_BYTES_MAX || caller->code.rule.kind == RULE_ROOT;
}

bool scan_next(struct walk *walk, struct scan *scan, const struct frame *callee, struct frame *caller)
{
    uint64_t top = callee->registers.values[REGISTER_STACK];
    size_t count = 0;
    const struct mapping *mappings = address_space_mappings(walk->space, &count);
    for (uint64_t word = 0;
         count && scan->at < scan->end && stack_memory_read(&walk->memory, scan->at, &word);) {
        uint64_t slot = scan->at;
        scan->at += WORD;
        word = code_address(word);
        if (word < mappings[0].start || word > mappings[count - 1].end ||
            (HAS_LINK_REGISTER && slot == top) || !return_through(walk, slot, word, caller) ||
            !restore_frame_pointer(walk, callee, slot, caller))
            continue;
        uint8_t kind = caller->code.rule.kind;
        if (kind == RULE_NONE) {
            bool *has_passed = caller->code.binary ? &scan->has_passed_binary : &scan->has_passed_generated;
            *has_passed = *has_passed || call_of(&walk->checker, &caller->code).kind != BRANCH_NONE;
        } else if (kind == RULE_ROOT || kind == RULE_SIGRETURN) {
            if (slot - top < ROOT_DISTANCE_MAX && call_of(&walk->checker, &caller->code).kind != BRANCH_NONE)
                return true;
        } else if (frame_hides_caller(callee)
                       ? call_of(&walk->checker, &caller->code).kind != BRANCH_NONE
                       : call_can_reach(&walk->checker, &caller->code, &callee->code)) {
            return true;
        }
    }
    return false;
}
