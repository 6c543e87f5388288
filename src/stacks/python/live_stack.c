#include "stacks/python/live_stack.h"

#include <stdlib.h>

/* The thread runs on while it is read, and may tear the chain. */
#define ATTEMPTS 6

/* From this value of `owner` up, a frame is the interpreter's own. */
#define OWNED_BY_C_STACK 3

/* From 3.14, in a frame's reference to its code. */
#define TAG_BITS 3

#define THREAD_STATE_MAX 512

bool python_frame_read(struct python_frame *frame, struct codes *codes, uint64_t address, bool is_running)
{
    const struct python_layout *layout = codes->layout;
    struct memory *memory = &codes->store->memory;
    if (!is_pointer(address))
        return false;
    uint64_t instruction = memory_word(memory, address + layout->frame_instruction);
    uint64_t code = memory_word(memory, address + layout->frame_code) & ~(uint64_t)TAG_BITS;
    *frame = (struct python_frame){.address = address, .code = codes_at(codes, code, is_running)};
    if (!frame->code)
        return false;
    if (layout->minor == 10)
        instruction = frame->code->bytecode + 2 * (uint64_t)(int32_t)instruction;
    /* Before its first instruction, a frame may point just before its bytecode. */
    return instruction == frame->code->bytecode - 2 ||
           code_offset(codes, frame->code, instruction, &frame->offset);
}

bool python_frame_is_entry(struct codes *codes, uint64_t address, uint64_t low, uint64_t high)
{
    const struct python_layout *layout = codes->layout;
    struct memory *memory = &codes->store->memory;
    if (layout->frame_is_entry != LAYOUT_NONE)
        return memory_number(memory, address + layout->frame_is_entry, 1);
    return layout->minor == 10 || memory_word(memory, address + layout->frame_previous) - low < high - low;
}

static bool push_frame(struct live_stack *stack, struct codes *codes, uint64_t address)
{
    struct python_frame *frame = &stack->frames[stack->frame_count];
    stack->is_cut = stack->frame_count == CALL_STACK_MAX;
    if (stack->is_cut || !python_frame_read(frame, codes, address, stack->frame_count == 0))
        return false;
    stack->frame_count++;
    return true;
}

/* It has the frames from `first` on. */
static void push_activation(struct live_stack *stack, uint64_t anchor, uint32_t first)
{
    if (first < stack->frame_count)
        stack->activations[stack->count++] =
            (struct activation){anchor, &stack->frames[first], stack->frame_count - first};
}

/* A sound chain of cframes ends with the one in the thread's state. */
static bool is_root(uint64_t cframe, uint64_t state)
{
    return cframe - state < THREAD_STATE_MAX;
}

/* Each frame has a cframe, which does not point to it. A frame that returns loses its cframe first, and a
 * greenlet starts with one that has no frame. */
static bool walk_3_10(struct live_stack *stack, struct codes *codes, uint64_t state, uint64_t cframe)
{
    const struct python_layout *layout = codes->layout;
    struct memory *memory = &codes->store->memory;
    uint32_t first = stack->frame_count, count = 0;
    for (uint64_t frame = memory_word(memory, state + layout->thread_frame); frame && !stack->is_cut;
         frame = memory_word(memory, frame + layout->frame_previous))
        if (!push_frame(stack, codes, frame) && !stack->is_cut)
            return false;
    uint32_t frames = stack->frame_count - first;
    uint64_t cframes[CALL_STACK_MAX + 2];
    for (uint64_t previous;
         count < frames + 2 && (previous = memory_word(memory, cframe + layout->cframe_previous));
         cframe = previous)
        cframes[count++] = cframe;
    if (frames > count + 1 || (!stack->is_cut && (count > frames + 1 || !is_root(cframe, state))))
        return false;
    count = min_u64(count, frames);
    for (uint32_t i = frames > count; i < frames; i++)
        stack->activations[stack->count++] =
            (struct activation){cframes[count - frames + i], &stack->frames[first + i], 1};
    return true;
}

/* One chain, in which each cframe points to its innermost frame. */
static bool walk_3_11(struct live_stack *stack, struct codes *codes, uint64_t state, uint64_t cframe)
{
    const struct python_layout *layout = codes->layout;
    struct memory *memory = &codes->store->memory;
    uint64_t frame = memory_word(memory, cframe + layout->cframe_frame);
    for (uint64_t previous; (previous = memory_word(memory, cframe + layout->cframe_previous));
         cframe = previous) {
        if (!frame) /* a greenlet's first */
            return is_root(previous, state);
        uint32_t first = stack->frame_count;
        uint64_t end = memory_word(memory, previous + layout->cframe_frame);
        while (frame != end && push_frame(stack, codes, frame))
            frame = memory_word(memory, frame + layout->frame_previous);
        push_activation(stack, cframe, first);
        if (frame != end)
            return stack->is_cut;
    }
    return is_root(cframe, state);
}

/* One chain, in which an entry frame on the C stack ends each activation. */
static bool walk_entry_frames(struct live_stack *stack, struct codes *codes, uint64_t frame)
{
    const struct python_layout *layout = codes->layout;
    struct memory *memory = &codes->store->memory;
    uint32_t first = stack->frame_count;
    for (uint32_t steps = 0; frame && steps < 3 * CALL_STACK_MAX; steps++) {
        if (memory_number(memory, frame + layout->frame_owner, 1) >= OWNED_BY_C_STACK) {
            push_activation(stack, frame, first);
            first = stack->frame_count;
        } else if (!push_frame(stack, codes, frame)) {
            if (stack->is_cut)
                push_activation(stack, UINT64_MAX, first);
            return stack->is_cut;
        }
        frame = memory_word(memory, frame + layout->frame_previous);
    }
    return !frame && first == stack->frame_count;
}

static bool walk(struct live_stack *stack, struct codes *codes, uint64_t state)
{
    const struct python_layout *layout = codes->layout;
    struct memory *memory = &codes->store->memory;
    if (layout->thread_cframe == LAYOUT_NONE)
        return walk_entry_frames(stack, codes, memory_word(memory, state + layout->thread_frame));
    uint64_t cframe = memory_word(memory, state + layout->thread_cframe);
    if (!stack->count)
        stack->cframe = cframe;
    return layout->minor == 10 ? walk_3_10(stack, codes, state, cframe)
           : layout->minor == 11
               ? walk_3_11(stack, codes, state, cframe)
               : walk_entry_frames(stack, codes, memory_word(memory, cframe + layout->cframe_frame));
}

static int by_anchor(const void *left, const void *right)
{
    const struct activation *a = left, *b = right;
    return (a->anchor > b->anchor) - (a->anchor < b->anchor);
}

void live_stack_clear(struct live_stack *stack)
{
    stack->frame_count = stack->count = 0;
    stack->is_cut = false;
    stack->cframe = 0;
}

void live_stack_add(struct live_stack *stack, struct codes *codes, uint64_t thread_state)
{
    struct memory *memory = &codes->store->memory;
    uint32_t frame_count = stack->frame_count, count = stack->count;
    for (int attempt = 0; attempt < ATTEMPTS && !stack->is_cut && !walk(stack, codes, thread_state);
         attempt++) {
        stack->frame_count = frame_count;
        stack->count = count;
        stack->is_cut = false;
        struct memory_plan plan;
        memory_plan(memory, &plan);
        memory_start(memory, memory->target, &plan);
    }
    if (count)
        qsort(stack->activations, stack->count, sizeof *stack->activations, by_anchor);
}
