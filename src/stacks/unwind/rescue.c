#include "stacks/unwind/rescue.h"

#define WORD sizeof(uint64_t)
#define FRAME_BYTES_MAX (128 << 10)
#define LEAF_BYTES_MAX (8 << 10)

#define CODE_PIECE_BYTES 4096
#define KERNEL_BYTES_MAX (128 << 10)
#define BUFFER_ALIGNMENT 4096

/* A function saves registers this near its return address. */
#define SAVE_AREA_BYTES 256
#define NESTED_SAVE_AREA_BYTES 2048

/* Every stack ends in a root, so one that lies further off says nothing of the frames in between. */
#define ROOT_DISTANCE_MAX 160

/* The registers of the function that a return address at `slot` belongs to. */
static bool return_through(struct walk *walk, uint64_t slot, uint64_t address, struct frame *caller)
{
    caller->saved_below = 0;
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
    if (other.kind == BRANCH_DIRECT && near->code.pc - other.target < LEAF_BYTES_MAX &&
        pc - other.target > FRAME_BYTES_MAX)
        return true;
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
    /* Runtimes make up return addresses into their own code. */
    return has_record &&
           ((caller->code.rule.kind == RULE_NONE
                 ? !caller->code.binary || !callee->code.binary || caller->code.binary == callee->code.binary
                 : !code_has_table(&caller->code)) ||
            call_can_reach(&walk->checker, &caller->code, &callee->code));
}

bool frame_hides_caller(const struct frame *callee)
{
    return HAS_LINK_REGISTER && callee->code.rule.kind == RULE_OFFSETS &&
           !callee->code.rule.saved[SAVED_RETURN];
}

bool frame_is_realigned(const struct frame *frame)
{
    const struct rule *rule = &frame->code.rule;
    return !HAS_LINK_REGISTER && frame->registers.values[REGISTER_STACK] % BUFFER_ALIGNMENT == 0 &&
           (rule->kind == RULE_NONE ||
            (rule->kind == RULE_OFFSETS && rule->cfa_register == REGISTER_STACK && rule->cfa_offset == WORD));
}

/* Such a kernel keeps its old stack pointer in a register. Its buffer is full of stale return addresses. */
static bool go_to_next_register(struct scan *scan, const struct frame *callee)
{
    static const uint8_t numbers[] = {SAVED_REGISTERS};
    const struct registers *registers = &callee->registers;
    uint64_t next = scan->limit;
    for (size_t i = SAVED_FRAME; i < SAVED_COUNT; i++) {
        uint64_t value = registers->values[numbers[i]];
        if (register_is_known(registers, numbers[i]) && value % WORD == 0 &&
            value + SAVE_AREA_BYTES > scan->end)
            next = min_u64(next, value);
    }
    if (next == scan->limit)
        return false;
    scan->at = max_u64(scan->at, next);
    scan->end = min_u64(next + SAVE_AREA_BYTES, scan->limit);
    return true;
}

/* Stale return addresses lie among a function's locals, so those are passed over where their size is known.
 */
static uint64_t least_frame_size(struct walk *walk, const struct code *code)
{
    struct function_bounds bounds;
    if (code->rule.kind != RULE_OFFSETS || code->rule.cfa_register == REGISTER_STACK ||
        !frame_tables_function(&walk->rules.tables, code->binary, code->address, &bounds))
        return 0;
    uint8_t bytes[PROLOGUE_BYTES] = {0};
    code_read(code, walk->space, (int64_t)(bounds.start + code->bias - code->pc), bytes,
              min_u64(sizeof bytes, code->address - bounds.start));
    return prologue_frame_size(bytes) & -WORD;
}

/* Generated code has no bounds to find its prologue by. Returns 0 if no epilogue is found either. */
static uint64_t generated_frame_size(struct walk *walk, const struct code *code)
{
    uint8_t bytes[CODE_PIECE_BYTES + EPILOGUE_BYTES];
    struct epilogue *known = &walk->epilogues[code->pc / CODE_PIECE_BYTES % KNOWN_EPILOGUES];
    if (known->space == walk->space && code->pc >= known->start && code->pc <= known->end)
        return known->frame_size;
    *known = (struct epilogue){walk->space, code->pc, code->pc, 0};
    while (known->end - code->pc < KERNEL_BYTES_MAX) {
        size_t size = target_read(address_space_target(walk->space), known->end, bytes, sizeof bytes);
        size_t at = find_epilogue(bytes, size, &known->frame_size);
        known->end += known->frame_size ? at : min_u64(at, CODE_PIECE_BYTES);
        if (known->frame_size || size < sizeof bytes)
            break;
    }
    return known->frame_size;
}

struct scan scan_start(struct walk *walk, const struct frame *callee, const struct frame *limit)
{
    uint64_t top = round_up(callee->registers.values[REGISTER_STACK], WORD);
    struct scan scan = {.at = top + least_frame_size(walk, &callee->code)};
    scan.limit = limit ? excess(limit->registers.values[REGISTER_STACK], WORD) : scan.at + FRAME_BYTES_MAX;
    scan.end = scan.limit;
    struct scan far = {.end = top + BUFFER_ALIGNMENT, .limit = scan.limit};
    if (frame_is_realigned(callee) && go_to_next_register(&far, callee))
        scan.end = top + SAVE_AREA_BYTES;
    else if (!HAS_LINK_REGISTER && !callee->code.binary && scan.at < scan.limit)
        scan.hint = top + (generated_frame_size(walk, &callee->code) & -WORD);
    return scan;
}

/* A function that a scan found may well be stale, so its frame pointer must be one that its callee had. */
static bool has_evidence(struct walk *walk, const struct frame *callee, uint64_t frame_pointer)
{
    if (!callee->saved_below || !code_has_table(&callee->code) || callee->old_frame_pointer == frame_pointer)
        return true;
    uint64_t word = 0;
    for (uint64_t at = callee->saved_below - WORD;
         callee->saved_below - at <= NESTED_SAVE_AREA_BYTES && at >= walk->memory.start; at -= WORD)
        if (stack_memory_read(&walk->memory, at, &word) && word == frame_pointer)
            return true;
    return false;
}

/* Sets the caller's frame pointer if it can be told. Returns false if the callee's frame cannot end at
 * `slot`. */
static bool restore_frame_pointer(struct walk *walk, const struct frame *callee, uint64_t slot,
                                  struct frame *caller)
{
    uint64_t record = slot - WORD;
    if (HAS_LINK_REGISTER) {
        uint64_t next = 0;
        stack_memory_read(&walk->memory, record, &next);
        register_set(&caller->registers, REGISTER_FRAME, next);
        return next - slot < FRAME_BYTES_MAX || caller->code.rule.kind == RULE_ROOT;
    }
    struct registers registers = callee->registers;
    if (code_has_table(&callee->code) && !register_is_known(&registers, REGISTER_FRAME)) {
        register_set(&registers, REGISTER_FRAME, record);
        if (rule_apply(&walk->rules, &callee->code, &walk->memory, &registers) == STEP_DONE &&
            registers.values[REGISTER_PC] == caller->code.pc) {
            caller->registers = registers;
            return has_evidence(walk, callee, record);
        }
    }
    caller->saved_below = slot;
    caller->old_frame_pointer = callee->registers.values[REGISTER_FRAME];
    return has_evidence(walk, callee, record);
}

/* The top comes first, since code with no frame has no epilogue of its own. Returns 0 at the end. */
static uint64_t next_slot(struct scan *scan, const struct frame *callee)
{
    uint64_t hint = scan->hint;
    if (hint && scan->at > callee->registers.values[REGISTER_STACK]) {
        scan->hint = 0;
        if (hint > scan->at && hint < scan->limit)
            return hint;
    }
    if (scan->at >= scan->end && (scan->end >= scan->limit || !go_to_next_register(scan, callee)))
        return 0;
    scan->at += WORD;
    return scan->at - WORD;
}

bool scan_next(struct walk *walk, struct scan *scan, const struct frame *callee, struct frame *caller)
{
    uint64_t top = callee->registers.values[REGISTER_STACK];
    size_t count = 0;
    const struct mapping *mappings = address_space_mappings(walk->space, &count);
    for (uint64_t slot; count && (slot = next_slot(scan, callee));) {
        uint64_t word = 0;
        if (!stack_memory_read(&walk->memory, slot, &word) && slot < scan->at)
            return false;
        word = code_address(word);
        if (word < mappings[0].start || word > mappings[count - 1].end ||
            (HAS_LINK_REGISTER && slot == top) || !return_through(walk, slot, word, caller) ||
            !restore_frame_pointer(walk, callee, slot, caller))
            continue;
        uint8_t kind = caller->code.rule.kind;
        if (!caller->code.binary && code_has_table(&callee->code) &&
            register_is_known(&caller->registers, REGISTER_FRAME) && !frame_hides_caller(callee)) {
            if (call_can_reach(&walk->checker, &caller->code, &callee->code))
                return true;
        } else if (kind == RULE_NONE) {
            bool *has_passed = caller->code.binary ? &scan->has_passed_binary : &scan->has_passed_generated;
            *has_passed = *has_passed || call_of(&walk->checker, &caller->code).kind != BRANCH_NONE;
        } else if (!code_has_table(&caller->code)) {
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
