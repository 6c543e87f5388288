#include "stacks/python/position.h"

#include "base/hash.h"

/* With fewer votes, the places are not known yet, and more of them are tried. */
#define VOTES_MIN 8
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
    if (eval->is_interrupted) {
        /* Until the loop has set a register, that has the value of an outer activation. */
        for (size_t i = SAVED_FRAME; i < SAVED_COUNT; i++)
            if (eval->saved[0][i] == eval->saved[1][i])
                values[saved_registers[i]] = 0;
        return;
    }
    struct eval_call *call = &places->calls[hash_u64(site->address) % CACHED_CALLS];
    if (call->address != site->address)
        spills_find(&call->spills, site->binary, site->address + 1);
    call->address = site->address;
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        struct spill spill = call->spills.of[number];
        uint64_t base = spill.base == REGISTER_STACK ? site->stack_pointer : eval->saved[0][SAVED_FRAME];
        uint64_t place = base + (uint64_t)spill.offset;
        if (spill.base && place >= site->stack_pointer && place < eval->end)
            values[number] = snapshot_word(eval->snapshot, place);
    }
    for (size_t i = SAVED_FRAME; i < SAVED_COUNT; i++)
        values[saved_registers[i]] = eval->saved[0][i];
}

static void read_slots(const struct eval_frame *eval, uint64_t *values)
{
    const struct snapshot *snapshot = eval->snapshot;
    uint64_t offset = eval->site->stack_pointer - snapshot->registers[REGISTER_STACK];
    size_t size = min_u64(excess(eval->end, eval->site->stack_pointer), excess(snapshot->stack_size, offset));
    if (size)
        memmove(values, snapshot->stack + offset,
                min_u64(size, (PLACE_COUNT - REGISTER_COUNT) * sizeof *values));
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

static void vote(struct eval_places *places, const struct python_frame *top, const uint64_t *values)
{
    for (uint32_t place = 0; place < PLACE_COUNT; place++) {
        uint64_t offset = values[place] - top->code->bytecode;
        places->instruction_votes[place] += offset && offset <= top->code->size;
        if (values[place] == top->address &&
            ++places->frame_votes[place] > places->frame_votes[places->frame_place])
            places->frame_place = place;
    }
}

/* Takes the likeliest value that is left in a range of places. Returns 0 after the last. */
static uint64_t next_candidate(const struct eval_places *places, const struct eval_frame *eval,
                               uint64_t *values, uint32_t first, uint32_t end)
{
    const uint32_t *votes = places->instruction_votes;
    uint32_t best = end;
    for (uint32_t place = first; place < end; place++) {
        uint64_t value = values[place];
        if ((place < REGISTER_COUNT || votes[place]) && (best == end || votes[place] > votes[best]) &&
            value % 2 == 0 && is_pointer(value & ~7ULL) &&
            value - eval->snapshot->registers[REGISTER_STACK] >= eval->snapshot->stack_size)
            best = place;
    }
    uint64_t value = best < end ? values[best] : 0;
    if (value)
        values[best] = 0;
    return value;
}

/* `expected` is the code that the activation's frame has now, or NULL. Other code must also have the address
 * before its end, where another object may start. */
static struct code_object *code_before(struct codes *codes, uint64_t instruction,
                                       struct code_object *expected, bool may_search, uint32_t *offset)
{
    struct code_object *code = expected;
    if (!code || !code_offset(codes, code, instruction, offset))
        code = codes_holding(codes, instruction, may_search, offset);
    return code && *offset && !code->is_internal &&
                   (code == expected || *offset < code->size || instruction % 16)
               ? code
               : NULL;
}

/* The pointer has mostly passed the current instruction. But the loop itself may also have just jumped there,
 * over a line that never runs. */
static uint32_t current_offset(const struct eval_frame *eval, const struct code_object *code, uint32_t next)
{
    bool has_jumped = eval->is_interrupted && !line_table_find(&code->lines, next - 2)->frame &&
                      line_table_find(&code->lines, next)->frame;
    return has_jumped ? next : next - 2;
}

/* While a return frees its locals, the loop may hold only an instruction of an earlier function. Python
 * counts that time as the caller's, which the heap has if the loop is still in the same call. */
static bool is_still_returning(struct codes *codes, const struct eval_frame *eval)
{
    if (!eval->is_returning || !eval->live)
        return false;
    for (uint64_t at = eval->site->stack_pointer - sizeof at; at < eval->end; at += sizeof at)
        if (snapshot_word(eval->snapshot, at) != memory_word(&codes->store->memory, at))
            return false;
    return true;
}

bool position_find(struct eval_places *places, struct codes *codes, const struct live_stack *live,
                   const struct eval_frame *eval, struct python_frame *frame)
{
    if (is_still_returning(codes, eval)) {
        *frame = eval->live->frames[0];
        return true;
    }
    uint64_t values[PLACE_COUNT] = {0};
    read_registers(places, eval, values);
    read_slots(eval, values + REGISTER_COUNT);
    if (codes->layout->cframe_frame != LAYOUT_NONE && !places->cframe_place)
        learn_cframe(places, codes, live->cframe, eval);
    if (eval->live && eval->is_innermost)
        vote(places, &eval->live->frames[0], values);

    bool is_learnt = places->frame_votes[places->frame_place] >= VOTES_MIN;
    uint32_t place = places->cframe_place ?: is_learnt ? places->frame_place : PLACE_COUNT;
    /* In 3.10 functions may share their bytecode, and nothing leads from that to them. */
    for (uint32_t other = 0; other < REGISTER_COUNT && place == PLACE_COUNT && codes->layout->minor == 10;
         other++)
        if (python_frame_read(frame, codes, values[other], false))
            place = other;
    uint64_t address = place < PLACE_COUNT ? values[place] : 0;
    if (!python_frame_read(frame, codes, address, eval->is_innermost) || frame->code->is_internal)
        *frame = (struct python_frame){.address = is_pointer(address) ? address : 0};

    struct code_object *code = NULL;
    uint32_t next = 0;
    uint64_t value;
    for (int tries = 0; !code && (value = next_candidate(places, eval, values, 0, REGISTER_COUNT)); tries++)
        code = code_before(codes, value, frame->code, tries < SEARCHES_MAX || !is_learnt, &next);
    /* A word of the stack may be left from an earlier instruction, so only the best is taken by itself. */
    for (int tries = 0; !code && (value = next_candidate(places, eval, values, REGISTER_COUNT, PLACE_COUNT));
         tries++)
        if ((code = code_before(codes, value, frame->code, tries == 0, &next)) != frame->code && tries)
            code = NULL;
    if (code)
        *frame = (struct python_frame){frame->address, code, current_offset(eval, code, next)};
    return code;
}
