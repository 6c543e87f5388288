#include "stacks/unwind/java_frames.h"

#define WORD sizeof(uint64_t)
#define RECORD_DISTANCE_MAX (1 << 20)

static bool has_record(const struct registers *registers)
{
    uint64_t record = registers->values[REGISTER_FRAME];
    return register_is_known(registers, REGISTER_FRAME) && record % WORD == 0 &&
           record - registers->values[REGISTER_STACK] < RECORD_DISTANCE_MAX;
}

bool java_frame_find(struct walk *walk, const struct frame *frame, struct java_frame *java)
{
    const struct registers *registers = &frame->registers;
    struct java_code *code = &java->code;
    if (frame->code.binary ||
        !hotspot_find_code(walk->hotspot, walk->space, frame->code.address, walk->memory.time_ns, code))
        return false;
    uint64_t method = 0;
    if (code->is_interpreter && has_record(registers) &&
        registers->values[REGISTER_FRAME] - INTERPRETER_METHOD >= registers->values[REGISTER_STACK] &&
        stack_memory_read(&walk->memory, registers->values[REGISTER_FRAME] - INTERPRETER_METHOD, &method))
        code->frame = hotspot_method(walk->hotspot, walk->space, method, walk->memory.time_ns) ?: code->frame;

    size_t count = 0;
    bool is_sized = code->frame_size && !code->is_interpreter;
    if (is_sized && (frame->code.is_return || frame->code.pc >= code->body))
        java->shapes[count++] = JAVA_WHOLE_FRAME;
    else if (!is_sized && (frame->code.is_return || code->is_interpreter))
        java->shapes[count++] = JAVA_FRAME_RECORD;
    if (!frame->code.is_return) {
        bool is_placed = count;
        java->shapes[count++] = JAVA_NO_FRAME;
        java->shapes[count++] = JAVA_SAVED_FRAME_POINTER;
        if (!is_placed)
            java->shapes[count++] = is_sized ? JAVA_WHOLE_FRAME : JAVA_FRAME_RECORD;
        for (int shape = JAVA_WHOLE_FRAME + 1; is_sized && shape < JAVA_SHAPES_MAX; shape++)
            java->shapes[count++] = shape;
    }
    java->shape_count = count;
    return true;
}

/* Every shape with a frame has the caller's frame pointer and then the return address. */
static enum step leave_record(struct walk *walk, uint64_t record, struct registers *registers)
{
    uint64_t next = 0;
    uint64_t address = 0;
    if (!stack_memory_read(&walk->memory, record, &next) ||
        !stack_memory_read_return(&walk->memory, record + WORD, &address))
        return STEP_NO_MEMORY;
    register_set(registers, REGISTER_FRAME, next);
    register_set(registers, REGISTER_PC, code_address(address));
    register_set(registers, REGISTER_STACK, record + 2 * WORD);
    return STEP_DONE;
}

static enum step leave_frameless(struct walk *walk, const struct registers *callee,
                                 struct registers *registers)
{
    uint64_t top = callee->values[REGISTER_STACK];
    uint64_t address = 0;
#if defined(__aarch64__)
    (void)walk;
    address = callee->values[REGISTER_LINK];
#else
    if (!stack_memory_read_return(&walk->memory, top, &address))
        return STEP_NO_MEMORY;
    top += WORD;
#endif
    registers->known = callee->known & 1ULL << REGISTER_FRAME;
    register_set(registers, REGISTER_PC, code_address(address));
    register_set(registers, REGISTER_STACK, top);
    return STEP_DONE;
}

enum step java_frame_step(struct walk *walk, const struct frame *callee, const struct java_frame *java,
                          enum java_shape shape, struct frame *caller)
{
    const struct registers *registers = &callee->registers;
    uint64_t top = registers->values[REGISTER_STACK];
    uint64_t record = registers->values[REGISTER_FRAME];
    if (shape == JAVA_FRAME_RECORD ? !has_record(registers) : !register_is_known(registers, REGISTER_STACK))
        return STEP_NO_RULE;
    *caller = (struct frame){.registers = *registers};
    caller->registers.known = 0;
    caller->registers.is_interrupted = false;
    if (shape != JAVA_FRAME_RECORD)
        record = shape < JAVA_WHOLE_FRAME
                     ? top
                     : top + java->code.frame_size + (shape - JAVA_WHOLE_FRAME) * WORD - 2 * WORD;
    enum step step = shape == JAVA_NO_FRAME ? leave_frameless(walk, registers, &caller->registers)
                                            : leave_record(walk, record, &caller->registers);

    /* The interpreter has moved the stack pointer of a compiled caller, to make room for locals. */
    uint64_t before = 0;
    if (step == STEP_DONE && shape == JAVA_FRAME_RECORD && java->code.is_interpreter &&
        stack_memory_read(&walk->memory, record - INTERPRETER_CALLER_STACK, &before) &&
        before - record < RECORD_DISTANCE_MAX)
        register_set(&caller->registers, REGISTER_STACK, before);
    if (step != STEP_DONE)
        return step;
    bool is_code = frame_locate(walk, caller) &&
                   (!caller->code.binary || call_can_reach(&walk->checker, &caller->code, &callee->code));
    return is_code ? STEP_DONE : STEP_NO_RULE;
}
