#include "stacks/unwind/unwind.h"

#include <stdlib.h>

#include "base/containers/map.h"
#include "stacks/jit/jit.h"
#include "stacks/unwind/java_frames.h"
#include "stacks/unwind/rescue.h"

/* These bound what one sample can cost. */
#define STEPS_MAX 20000
#define GUESSES_MAX 48

/* A guess that so many checked callers follow is right, even if they lead to no root. */
#define CONFIRMING_FRAMES 4

#define STACK_ALIGNMENT 16

/* Recursion among these innermost frames is never folded. */
#define UNFOLDED_FRAMES 128

enum ending {
    END_NOT_YET,
    END_ROOT,
    END_COROUTINE, /* which a pointer to a function would look like too */
    END_CUT,       /* there are more callers, which cannot be read or kept */
    END_STUCK,
};

struct unwinder {
    struct walk walk;
    struct call_stack *stack;
    unsigned steps_left;
    unsigned guesses_left;
    unsigned folds;
    uint32_t sure_count; /* of the frames before the first that a frame pointer gave, or 0 */
};

/* These stand for frames that a scan passed over. */
static const struct stack_frame passed_generated = {.kind = FRAME_GENERATED, .function = GENERATED_CODE};
static const struct stack_frame passed_binary = {.kind = FRAME_NATIVE, .function = "[unknown callers]"};

struct unwinder *unwinder_new(void)
{
    struct unwinder *unwinder = heap_zeroed(1, sizeof *unwinder);
    unwinder->walk.checker.rules = &unwinder->walk.rules;
    unwinder->walk.hotspot = hotspot_new();
    return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    rules_free(&unwinder->walk.rules);
    hotspot_free(unwinder->walk.hotspot);
    free(unwinder);
}

void unwinder_close_binary(struct unwinder *unwinder, const struct binary *binary)
{
    frame_tables_close(&unwinder->walk.rules.tables, binary);
}

/* Cuts out every cycle, so that each remaining frame still has its true caller. */
static void fold_recursion(struct call_stack *stack)
{
    struct map numbers = {0};
    uint32_t places[CALL_STACK_MAX] = {0};
    uint32_t kept = UNFOLDED_FRAMES;
    for (uint32_t i = UNFOLDED_FRAMES; i < stack->count; i++) {
        struct call_site site = stack->sites[i];
        uint32_t *place = &places[map_number(
            &numbers, site.address ^ ((uintptr_t)site.binary ^ (uintptr_t)site.frame) << 16)];
        const struct call_site *same = &stack->sites[*place];
        if (*place && *place < kept && same->address == site.address && same->binary == site.binary &&
            same->frame == site.frame)
            kept = *place;
        *place = kept;
        memmove(stack->saved[kept], stack->saved[i], sizeof stack->saved[i]);
        stack->sites[kept++] = site;
    }
    stack->count = kept;
    map_free(&numbers);
}

static bool add_site(struct unwinder *unwinder, struct call_site site)
{
    struct call_stack *stack = unwinder->stack;
    if (stack->count == CALL_STACK_MAX) {
        fold_recursion(stack);
        unwinder->folds++;
        if (stack->count > CALL_STACK_MAX - UNFOLDED_FRAMES)
            return false;
    }
    memset(stack->saved[stack->count], 0, sizeof stack->saved[0]);
    stack->sites[stack->count++] = site;
    return true;
}

static void keep_registers(struct call_stack *stack, const struct registers *registers)
{
    static const uint8_t numbers[SAVED_COUNT] = {SAVED_REGISTERS};
    for (size_t i = SAVED_FRAME; i < SAVED_COUNT; i++)
        if (register_is_known(registers, numbers[i]))
            stack->saved[stack->count - 1][i] = registers->values[numbers[i]];
}

/* Stands in for what lies between a callee and the caller that a scan found. A direct call tells the
 * outermost of those functions. */
static void add_passed(struct unwinder *unwinder, const struct scan *scan, const struct frame *callee,
                       const struct frame *caller)
{
    struct walk *walk = &unwinder->walk;
    struct call_site site = {.stack_pointer = caller->registers.values[REGISTER_STACK]};
    bool has_passed = scan->has_passed_binary && callee->code.binary && callee->code.rule.kind == RULE_NONE &&
                      caller->code.rule.kind != RULE_ROOT;
    if (scan->has_passed_generated && callee->code.rule.kind == RULE_NONE)
        site.frame = &passed_generated;
    else if (has_passed)
        site.frame = &passed_binary;
    if (site.frame)
        add_site(unwinder, site);
    if (!has_passed && !frame_hides_caller(callee))
        return;
    struct branch call = call_of(&walk->checker, &caller->code);
    struct code target =
        code_at(&walk->rules, walk->space, call.kind == BRANCH_DIRECT ? call.target : 0, false);
    if (target.binary)
        add_site(unwinder, (struct call_site){target.binary, target.address, NULL, site.stack_pointer});
    else if (!site.frame)
        add_site(unwinder, (struct call_site){NULL, 0, &passed_binary, site.stack_pointer});
}

/* GUESSES_MAX bounds the recursion among these. */
/* NOLINTBEGIN(misc-no-recursion) */
static enum ending follow(struct unwinder *unwinder, struct frame *frame, bool is_guess);

/* Follows a caller that is only proposed. Unless the rest unwinds from it, all after the first `count` frames
 * is taken back, and it returns END_STUCK. */
static enum ending try_caller(struct unwinder *unwinder, struct frame *caller, uint32_t count)
{
    struct call_stack *stack = unwinder->stack;
    unsigned folds = unwinder->folds;
    struct anchors anchors = unwinder->walk.memory.anchors;
    unwinder->guesses_left -= unwinder->guesses_left > 0;
    enum ending ending = follow(unwinder, caller, true);
    if (ending == END_ROOT || (ending != END_STUCK && stack->count >= count + CONFIRMING_FRAMES))
        return ending;
    unwinder->walk.memory.anchors = anchors;
    stack->count = folds == unwinder->folds ? count : min_u64(count, UNFOLDED_FRAMES);
    return folds == unwinder->folds ? END_STUCK : END_CUT;
}

static enum ending try_scan(struct unwinder *unwinder, const struct frame *callee, const struct frame *limit)
{
    struct walk *walk = &unwinder->walk;
    uint32_t count = unwinder->stack->count;
    struct scan scan = scan_start(walk, callee, limit);
    struct frame caller;
    enum ending ending = END_STUCK;
    while (ending == END_STUCK && unwinder->guesses_left && scan_next(walk, &scan, callee, &caller)) {
        add_passed(unwinder, &scan, callee, &caller);
        ending = try_caller(unwinder, &caller, count);
    }
    return ending;
}

static enum ending try_java_shapes(struct unwinder *unwinder, const struct frame *callee,
                                   const struct java_frame *java)
{
    struct frame caller;
    enum ending ending = END_STUCK;
    for (size_t i = 0; ending == END_STUCK && unwinder->guesses_left && i < java->shape_count; i++)
        if (java_frame_step(&unwinder->walk, callee, java, java->shapes[i], &caller) == STEP_DONE)
            ending = try_caller(unwinder, &caller, unwinder->stack->count);
    return ending;
}

/* What a rule gives is checked only if it rests on a guess, or on memory that was read later than the sample.
 */
static bool is_credible(struct walk *walk, const struct code *callee, const struct frame *caller,
                        bool is_guess)
{
    if ((!is_guess && !walk->memory.anchors.do_hold) || caller->registers.is_interrupted ||
        !caller->code.binary)
        return true;
    return (!code_has_table(&caller->code) && caller->code.rule.kind != RULE_NONE) ||
           call_can_reach(&walk->checker, &caller->code, callee);
}

/* Each of these sets `caller` and returns END_NOT_YET, or says how the stack ends. */

static enum ending step_in_java(struct unwinder *unwinder, const struct frame *frame,
                                const struct java_frame *java, struct frame *caller)
{
    if (java->shape_count > 1)
        return try_java_shapes(unwinder, frame, java);
    enum step step = java_frame_step(&unwinder->walk, frame, java, java->shapes[0], caller);
    return step == STEP_DONE ? END_NOT_YET : step == STEP_NO_MEMORY ? END_CUT : END_STUCK;
}

static enum ending step_without_rule(struct unwinder *unwinder, const struct frame *frame,
                                     struct frame *caller, bool is_guess)
{
    struct walk *walk = &unwinder->walk;
    const struct code *code = &frame->code;
    const struct registers *registers = &frame->registers;
    /* A signal's handler ran on another stack, and this one has moved on since. */
    if (!code->is_return && !stack_memory_has_copy(&walk->memory, registers->values[REGISTER_STACK]))
        return END_CUT;
    /* A chain of frame pointers ends with 0. */
    if (code->rule.kind == RULE_NONE && code->is_return && code->binary && is_guess &&
        register_is_known(registers, REGISTER_FRAME) && !registers->values[REGISTER_FRAME])
        return END_ROOT;
    bool has_caller = rescue_by_frame_pointer(walk, frame, caller);
    /* The frame pointer may be an older function's, which left others between the two. */
    if (!has_caller || code->binary || caller->code.binary) {
        enum ending ending = try_scan(unwinder, frame, has_caller ? caller : NULL);
        if (ending != END_STUCK || !has_caller)
            return ending;
    }
    if (!is_guess)
        unwinder->sure_count = unwinder->stack->count;
    return END_NOT_YET;
}

static enum ending step_in_native(struct unwinder *unwinder, const struct frame *frame, struct frame *caller,
                                  bool *is_guess)
{
    struct walk *walk = &unwinder->walk;
    const struct code *code = &frame->code;
    if (code->rule.kind == RULE_ROOT || code->rule.kind == RULE_COROUTINE)
        return code->rule.kind == RULE_ROOT ? END_ROOT : END_COROUTINE;
    *caller = *frame;
    enum step step = frame_is_realigned(frame)
                         ? STEP_NO_RULE
                         : rule_apply(&walk->rules, code, &walk->memory, &caller->registers);
    if (step == STEP_NO_MEMORY)
        return END_CUT;
    /* Handwritten code may have wrong rules, but is seldom a caller. */
    bool is_doubtful =
        *is_guess || (!code->is_return && caller->registers.values[REGISTER_STACK] % STACK_ALIGNMENT);
    if (step == STEP_DONE && frame_locate(walk, caller) && is_credible(walk, code, caller, is_doubtful))
        return END_NOT_YET;
    if (step == STEP_DONE && code->is_return)
        return *is_guess || walk->memory.anchors.do_hold || caller->code.pc ? END_STUCK : END_ROOT;
    enum ending ending = step_without_rule(unwinder, frame, caller, *is_guess);
    *is_guess = true;
    return ending;
}

static enum ending follow(struct unwinder *unwinder, struct frame *frame, bool is_guess)
{
    for (struct frame caller;; *frame = caller) {
        const struct code *code = &frame->code;
        struct java_frame java;
        bool is_java = java_frame_find(&unwinder->walk, frame, &java);
        struct call_site site = {code->binary, code->address + (code->rule.kind == RULE_COROUTINE),
                                 is_java ? java.code.frame : NULL, frame->registers.values[REGISTER_STACK]};
        if (!unwinder->steps_left || !add_site(unwinder, site))
            return END_CUT;
        keep_registers(unwinder->stack, &frame->registers);
        unwinder->steps_left--;
        enum ending ending = is_java ? step_in_java(unwinder, frame, &java, &caller)
                                     : step_in_native(unwinder, frame, &caller, &is_guess);
        if (ending != END_NOT_YET)
            return ending;
    }
}
/* NOLINTEND(misc-no-recursion) */

/* Only a root confirms what a frame pointer or the live stack gave. */
static void drop_doubtful(const struct unwinder *unwinder, struct call_stack *stack, enum ending ending)
{
    const struct stack_memory *memory = &unwinder->walk.memory;
    if (unwinder->sure_count && stack->count < unwinder->sure_count + CONFIRMING_FRAMES)
        stack->count = min_u64(stack->count, unwinder->sure_count);
    while (ending == END_STUCK && stack->count > 2 &&
           stack->sites[stack->count - 1].stack_pointer - memory->start > memory->size)
        stack->count--;
}

void unwind(struct unwinder *unwinder, struct address_space *space, const struct snapshot *snapshot,
            struct call_stack *stack)
{
    struct walk *walk = &unwinder->walk;
    walk->space = walk->checker.space = space;
    stack_memory_start(&walk->memory, address_space_target(space), snapshot);
    unwinder->stack = stack;
    unwinder->steps_left = STEPS_MAX;
    unwinder->guesses_left = GUESSES_MAX;
    unwinder->sure_count = 0;

    struct frame frame = {.registers = {.known = snapshot->known, .is_interrupted = true}};
    memcpy(frame.registers.values, snapshot->registers, sizeof snapshot->registers);
    register_set(&frame.registers, REGISTER_PC, snapshot->pc);
    frame_locate(walk, &frame);
    stack->count = 0;
    enum ending ending = follow(unwinder, &frame, false);
    stack->is_whole = ending == END_ROOT || ending == END_COROUTINE;
    if (!stack->is_whole)
        drop_doubtful(unwinder, stack, ending);
}
