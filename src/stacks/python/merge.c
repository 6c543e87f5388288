#include "stacks/python/merge.h"

#include <string.h>

/* Below an anchor, this much has the rest of its native frame, and what that frame's callees saved. */
#define COMPARED_BYTES 512

/* The loop's frame is smaller only in its prologue and its epilogue. It grows by the arguments of some calls.
 */
#define EVAL_FRAME_MIN 128
#define PUSHED_BYTES 16

/* With its inline caches. */
#define INSTRUCTION_BYTES_MAX 24

#define OTHER_STACK_BYTES (1 << 20)
#define RECALLED_MAX 64

/* Frames that lie this close are in one chunk of the data stack. */
#define CHUNK_BYTES (16 << 10)

static void add_site(struct merge *merge, const struct call_site *site)
{
    struct call_stack *merged = merge->merged;
    merge->is_full |= merged->count == CALL_STACK_MAX;
    if (!merge->is_full)
        merged->sites[merged->count++] = *site;
}

static void add_named(struct merge *merge, const struct stack_frame *frame)
{
    const struct call_stack *merged = merge->merged;
    if (frame != &python_missed_frames || !merged->count || merged->sites[merged->count - 1].frame != frame)
        add_site(merge, &(struct call_site){.frame = frame});
    merge->has_python |= frame != &python_missed_frames;
}

static void add_frame(struct merge *merge, const struct python_frame *frame)
{
    if (!frame->code->is_internal)
        add_named(merge, code_frame(merge->codes, frame->code, frame->offset));
}

static void add_live(struct merge *merge, const struct activation *live, uint32_t first)
{
    for (uint32_t i = first; i < live->count; i++)
        add_frame(merge, &live->frames[i]);
}

/* Whether the snapshot is of a coroutine's or a signal's stack, above the one that has the activations. */
static bool is_on_lower_stack(const struct merge *merge)
{
    const struct live_stack *live = merge->live;
    return live->count && excess(merge->snapshot->registers[REGISTER_STACK],
                                 live->activations[live->count - 1].anchor) > OTHER_STACK_BYTES;
}

/* Whether the C stack shows that an activation has run on since the snapshot. */
static bool has_moved(const struct merge *merge, const struct activation *live)
{
    const struct snapshot *snapshot = merge->snapshot;
    uint64_t top = snapshot->registers[REGISTER_STACK];
    if (!snapshot->known || live->anchor >= top + snapshot->stack_size || is_on_lower_stack(merge))
        return false;
    uint8_t now[COMPARED_BYTES];
    size_t size = min_u64(sizeof now, excess(live->anchor, top));
    return !size || !memory_read(&merge->codes->store->memory, live->anchor - size, now, size) ||
           memcmp(now, snapshot->stack + (live->anchor - size - top), size) != 0;
}

/* Whether a word below its anchor points just past its current instruction. */
static bool is_in_same_call(const struct merge *merge, const struct activation *live)
{
    uint64_t instruction = live->frames[0].code->bytecode + live->frames[0].offset;
    for (uint64_t at = merge->snapshot->registers[REGISTER_STACK]; at < live->anchor; at += sizeof at)
        if (snapshot_word(merge->snapshot, at) - instruction - 1 < INSTRUCTION_BYTES_MAX)
            return true;
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (merge->snapshot->registers[number] - instruction - 1 < INSTRUCTION_BYTES_MAX)
            return true;
    return false;
}

/* A key or an address of 0 matches any. Returns the frame's place plus 1, or 0. */
static uint32_t find_live(const struct activation *live, uint64_t code_key, uint64_t address)
{
    for (uint32_t i = 0; live && i < live->count; i++)
        if ((!code_key || live->frames[i].code->key == code_key) &&
            (!address || live->frames[i].address == address))
            return i + 1;
    return 0;
}

/* Returns the place of the first live frame that lies below an address on the data stack, or else the count.
 */
static uint32_t first_older(const struct activation *live, uint64_t address)
{
    uint32_t first = 0;
    while (live && first < live->count && address - live->frames[first].address - 1 >= CHUNK_BYTES)
        first++;
    return first;
}

/* Stands in for the callers of a frame that has returned: the live frames below it on the data stack. Those
 * that came later are as likely as those that have gone, so their totals stay fair. Unless another frame is
 * in its very place, some may be missing, which `is_marked` shows. */
static void add_older(struct merge *merge, const struct activation *live, uint64_t address, bool is_marked)
{
    uint32_t first = first_older(live, address), count = live ? live->count : 0;
    bool is_in_place = first && live->frames[first - 1].address == address;
    if (is_marked && !is_in_place)
        add_named(merge, &python_missed_frames);
    if (count && merge->codes->layout->minor > 10)
        add_live(merge, live, first < count || is_in_place ? first : count > 1);
}

/* Whether the frame is still on the heap, though it has returned, and began its activation. */
static bool was_entry(struct merge *merge, const struct eval_frame *eval, uint64_t code_key, uint64_t address)
{
    struct python_frame frame;
    return python_frame_read(&frame, merge->codes, address, false) && frame.code->key == code_key &&
           python_frame_is_entry(merge->codes, address, eval->site->stack_pointer, eval->end);
}

/* Whether it is a generator that runs from the heap, and is not still being made by a plain call. */
static bool is_resumed(const struct activation *live, const struct python_frame *frame)
{
    uint32_t older = first_older(live, frame->address);
    return frame->code->is_resumed_from_c &&
           (!live || older == live->count || live->frames[older].code->is_resumed_from_c);
}

/* Goes from caller to remembered caller, until one is still there. */
static void add_callers(struct merge *merge, const struct eval_frame *eval, const struct python_frame *callee)
{
    uint64_t key = callee->code->key, address = callee->address, last_address = address;
    struct map seen = {0};
    uint32_t rest = 0;
    bool is_entry = merge->codes->layout->minor == 10 || is_resumed(eval->live, callee);
    for (int step = 0; !is_entry && step < RECALLED_MAX; step++) {
        const struct caller *caller = address ? callers_find_near(merge->callers, eval, key, address) : NULL;
        /* A live frame has just been noted, unless its caller was also seen nearer to the snapshot. */
        if ((!caller || caller->seen_ns == merge->codes->now_ns) &&
            (rest = find_live(eval->live, key, address)))
            break;
        if (!caller) {
            if ((is_entry = was_entry(merge, eval, key, address)) || (rest = find_live(eval->live, key, 0)) ||
                !map_add(&seen, key))
                break;
            caller = callers_find_last(merge->callers, key);
            address = 0;
        }
        if (!caller || !caller->frame) {
            is_entry = caller && (!eval->live || caller->anchor == eval->live->anchor);
            break;
        }
        add_named(merge, caller->frame);
        key = caller->code_key;
        if (address)
            last_address = address = caller->address;
    }
    map_free(&seen);
    if (rest)
        add_live(merge, eval->live, rest);
    else if (!is_entry)
        add_older(merge, eval->live, last_address, true);
}

static void add_activation(struct merge *merge, const struct eval_frame *eval)
{
    struct python_frame frame;
    bool is_exact = position_find(&merge->facts->places, merge->codes, merge->live, eval, &frame);
    bool has_callees = merge->merged->count;
    /* Without an instruction the interpreter is between frames, as in a return. That can be left to the frame
     * that was there last, unless it would be shown as the caller of another's native frames. */
    if (is_exact || (frame.code && !has_callees)) {
        add_frame(merge, &frame);
        add_callers(merge, eval, &frame);
    } else if (eval->live && !has_moved(merge, eval->live)) {
        add_live(merge, eval->live, 0);
    } else {
        if (has_callees)
            add_named(merge, &python_missed_frames);
        add_older(merge, eval->live, frame.address, false);
    }
}

/* Whether the snapshot has the live activation's anchor too. */
static bool has_anchor(const struct merge *merge, const struct activation *live)
{
    const struct python_layout *layout = merge->codes->layout;
    uint64_t link =
        live->anchor + (layout->minor >= 12 ? layout->frame_instruction : layout->cframe_previous);
    uint64_t word = snapshot_word(merge->snapshot, link);
    return word && word == memory_word(&merge->codes->store->memory, link);
}

/* The loop's cold part, which may be nearly all of it, has no symbol. It is known by the size of its frame,
 * and by lying among the addresses that were seen with an anchor. */
static bool is_eval(struct merge *merge, const struct eval_frame *eval)
{
    const struct interpreter *interpreter = merge->interpreter;
    struct eval_facts *facts = merge->facts;
    uint64_t address = eval->site->address, size = eval->end - eval->site->stack_pointer;
    if (eval->site->binary != interpreter->binary || size < EVAL_FRAME_MIN)
        return false;
    if (address >= interpreter->eval_start && address < interpreter->eval_end) {
        facts->frame_size = size;
        return true;
    }
    bool has_its_size = size + PUSHED_BYTES - facts->frame_size <= 2 * PUSHED_BYTES;
    bool is_outermost = eval->live && eval->live + 1 == merge->live->activations + merge->live->count;
    if (eval->live && (has_its_size || is_outermost) && has_anchor(merge, eval->live)) {
        facts->frame_size = size;
        facts->cold_first = has_its_size && facts->cold_first ? min_u64(facts->cold_first, address) : address;
        facts->cold_last = has_its_size ? max_u64(facts->cold_last, address) : address;
        return true;
    }
    return has_its_size && address >= facts->cold_first && address <= facts->cold_last;
}

/* For an activation that has no native frame. It began after the snapshot, or else the unwinder passed over
 * it or stopped short of it. */
static void add_unplaced(struct merge *merge, const struct activation *live, bool is_past_break)
{
    if (!has_moved(merge, live) || (is_past_break && is_in_same_call(merge, live))) {
        add_live(merge, live, 0);
    } else if (is_past_break) {
        add_named(merge, &python_missed_frames);
        add_live(merge, live, 1);
    }
}

static bool is_generated(const struct call_site *site)
{
    return !site->binary && (!site->frame || site->frame->kind == FRAME_GENERATED);
}

/* Generated code that the loop calls itself is from CPython's JIT, which has its own registers. */
static bool add_if_compiled(struct merge *merge, const struct eval_frame *eval)
{
    struct call_stack *merged = merge->merged;
    const struct call_site *callee = eval->site, *first = merge->native->sites;
    callee -= callee > first;
    callee -= callee > first && callee->binary == merge->interpreter->binary; /* its shim, from 3.15 */
    if (!is_generated(callee) || !eval->live || merge->codes->layout->minor < 13)
        return false;
    while (merged->count && is_generated(&merged->sites[merged->count - 1]))
        merged->count--;
    add_live(merge, eval->live, 0);
    return true;
}

bool merge_stacks(struct merge *merge)
{
    const struct call_stack *native = merge->native;
    const struct activation *live = merge->live->activations, *end = live + merge->live->count;
    const struct activation *placed_end = is_on_lower_stack(merge) ? live : end;
    const struct call_site *last_eval = NULL;
    merge->merged->count = 0;
    for (const struct activation *each = live; each < end && merge->codes->layout->minor > 10; each++)
        callers_note(merge->callers, merge->codes, each, merge->snapshot->time_ns);
    for (uint32_t i = 0; i < native->count; i++) {
        const struct call_site *site = &native->sites[i];
        for (; live < placed_end && live->anchor < site->stack_pointer; live++)
            add_unplaced(merge, live, false);
        struct eval_frame eval = {merge->snapshot, site, &native->saved[i], .is_interrupted = i == 0,
                                  .is_innermost = !last_eval};
        eval.end = i + 1 < native->count ? site[1].stack_pointer : 0;
        eval.is_returning = i && site[-1].binary == merge->interpreter->binary &&
                            site[-1].address >= merge->interpreter->clear_start &&
                            site[-1].address < merge->interpreter->clear_end;
        eval.live = live < placed_end && live->anchor < eval.end ? live : NULL;
        bool is_trampoline = last_eval && site == last_eval + 1 && is_generated(site); /* of `-X perf` */
        if (eval.end && is_eval(merge, &eval)) {
            if (!add_if_compiled(merge, &eval))
                add_activation(merge, &eval);
            live += eval.live != NULL;
            last_eval = site;
        } else if (site->binary == merge->interpreter->binary
                       ? !interpreter_owns(merge->interpreter, site->address)
                       : !is_trampoline) {
            add_site(merge, site);
        }
    }
    for (; live < end; live++)
        add_unplaced(merge, live, !native->is_whole);
    merge->merged->is_whole =
        (native->is_whole || !merge->snapshot->known) && !merge->is_full && !merge->live->is_cut;
    return merge->has_python;
}
