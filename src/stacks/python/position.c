#include "stacks/python/position.h"

#include "base/hash.h"

#define SEARCHES_MAX 2

static const uint8_t saved_registers[SAVED_COUNT] = {SAVED_REGISTERS};

/* What cannot be known is 0. */
static void read_registers(struct eval_places *places, const struct eval_frame *eval, uint64_t *values)
{
    const struct call_site *site = eval->site;
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        values[number] = eval->is_interrupted && eval->snapshot->known >> number & 1
                             ? eval->snapshot->registers[number]
                             : 0;
    if (eval->is_interrupted)
        return;
    struct eval_call *call = &places->calls[hash_u64(site->address) % CACHED_CALLS];
    if (call->address != site->address)
        spills_find(&call->spills, site->binary, site->address + 1);
    call->address = site->address;
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        struct spill spill = call->spills.of[number];
        uint64_t base = spill.base == REGISTER_STACK ? site->stack_pointer : eval->saved[SAVED_FRAME];
        uint64_t place = base + (uint64_t)spill.offset;
        if (spill.base && place >= site->stack_pointer && place < eval->end)
            values[number] = snapshot_word(eval->snapshot, place);
    }
    for (size_t i = SAVED_FRAME; i < SAVED_COUNT; i++)
        values[saved_registers[i]] = eval->saved[i];
}

static uint64_t value_at(const struct eval_frame *eval, const uint64_t *registers, uint32_t place)
{
    if (place < REGISTER_COUNT)
        return registers[place];
    uint64_t address = eval->site->stack_pointer + (place - REGISTER_COUNT) * sizeof address;
    return address < eval->end ? snapshot_word(eval->snapshot, address) : 0;
}

static void learn_cframe(struct eval_places *places, struct codes *codes, uint64_t cframe,
                         const struct eval_frame *eval)
{
    const struct python_layout *layout = codes->layout;
    uint64_t previous = cframe + layout->cframe_previous, top = eval->site->stack_pointer;
    if (cframe >= top && cframe < eval->end && snapshot_word(eval->snapshot, previous) &&
        snapshot_word(eval->snapshot, previous) == memory_word(&codes->store->memory, previous))
        places->cframe_place = REGISTER_COUNT + (cframe + layout->cframe_frame - top) / sizeof cframe;
}

static void vote(struct eval_places *places, const struct eval_frame *eval, const uint64_t *registers)
{
    const struct python_frame *top = &eval->live->frames[0];
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        uint64_t offset = registers[number] - top->code->bytecode;
        places->instruction_votes[number] += offset && offset <= top->code->size;
    }
    for (uint32_t place = 0; place < PLACE_COUNT && !places->cframe_place; place++)
        if (value_at(eval, registers, place) == top->address &&
            ++places->frame_votes[place] > places->frame_votes[places->frame_place])
            places->frame_place = place;
}

/* Takes the likeliest register that is left. Returns 0 after the last. */
static uint64_t next_candidate(const struct eval_places *places, const struct eval_frame *eval,
                               uint64_t *registers)
{
    uint64_t *best = NULL;
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        uint64_t value = registers[number];
        bool is_on_stack = value - eval->snapshot->registers[REGISTER_STACK] < eval->snapshot->stack_size;
        if (value % 2 == 0 && is_pointer(value & ~7ULL) && !is_on_stack &&
            (!best || places->instruction_votes[number] > places->instruction_votes[best - registers]))
            best = &registers[number];
    }
    uint64_t value = best ? *best : 0;
    if (best)
        *best = 0;
    return value;
}

/* The pointer has mostly passed the current instruction. But the loop itself may also have just jumped there,
 * over a line that never runs. */
static uint32_t current_offset(const struct eval_frame *eval, const struct code_object *code, uint32_t next)
{
    bool has_jumped = eval->is_interrupted && !line_table_find(&code->lines, next - 2)->frame &&
                      line_table_find(&code->lines, next)->frame;
    return has_jumped ? next : next - 2;
}

struct python_frame position_find(struct eval_places *places, struct codes *codes,
                                  const struct live_stack *live, const struct eval_frame *eval)
{
    uint64_t registers[REGISTER_COUNT];
    read_registers(places, eval, registers);
    if (codes->layout->cframe_frame != LAYOUT_NONE && !places->cframe_place)
        learn_cframe(places, codes, live->cframe, eval);
    if (eval->live && eval->is_innermost)
        vote(places, eval, registers);
    struct python_frame found = {.address =
                                     value_at(eval, registers, places->cframe_place ?: places->frame_place)};
    if (!is_pointer(found.address) || (!places->cframe_place && !places->frame_votes[places->frame_place]))
        found.address = 0;
    struct python_frame there;
    bool is_there = python_frame_read(&there, codes, found.address, eval->is_innermost);
    uint32_t next;
    for (uint64_t value, tries = 0; !found.code && (value = next_candidate(places, eval, registers));
         tries++) {
        if (is_there && code_offset(codes, there.code, value, &next))
            found.code = there.code;
        else
            found.code = codes_holding(codes, value, tries < SEARCHES_MAX, &next);
        if (found.code && !next)
            found.code = NULL;
    }
    if (found.code)
        found.offset = current_offset(eval, found.code, next);
    return found;
}
