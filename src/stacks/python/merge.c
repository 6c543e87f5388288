#include "stacks/python/merge.h"

#include <string.h>

/* Below an anchor, this much has the rest of its native frame, and what that frame's callees saved. */
#define COMPARED_BYTES 512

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

/* Whether the C stack shows that an activation has run on since the snapshot. */
static bool has_moved(const struct merge *merge, const struct activation *live)
{
    const struct snapshot *snapshot = merge->snapshot;
    uint64_t top = snapshot->registers[REGISTER_STACK];
    if (!snapshot->known || live->anchor >= top + snapshot->stack_size)
        return false;
    uint8_t now[COMPARED_BYTES];
    size_t size = min_u64(sizeof now, excess(live->anchor, top));
    return !size || !memory_read(&merge->codes->store->memory, live->anchor - size, now, size) ||
           memcmp(now, snapshot->stack + (live->anchor - size - top), size) != 0;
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

/* For a frame that has returned, and whose caller was never seen. Those below it on the data stack are older.
 */
static void add_older(struct merge *merge, const struct eval_frame *eval, uint64_t address)
{
    const struct activation *live = eval->live;
    if (address && python_frame_is_entry(merge->codes, address, eval->site->stack_pointer, eval->end))
        return;
    uint32_t first = address ? find_live(live, 0, address) : 0;
    if (!first) {
        add_named(merge, &python_missed_frames);
        while (live && first < live->count && address - live->frames[first].address - 1 >= CHUNK_BYTES)
            first++;
        first = live && first == live->count && live->count > 1 ? live->count - 1 : first;
    }
    if (live)
        add_live(merge, live, first);
}

/* Goes from caller to remembered caller, until one is still there. */
static void add_callers(struct merge *merge, const struct eval_frame *eval, const struct python_frame *callee)
{
    uint64_t key = callee->code->key, address = callee->address;
    if (merge->codes->layout->minor == 10)
        return;
    for (int step = 0; step < RECALLED_MAX; step++) {
        uint32_t rest = find_live(eval->live, key, address);
        const struct caller *caller = rest ? NULL : callers_find(merge->callers, key, address);
        if (!caller && (rest || (rest = find_live(eval->live, key, 0))))
            return add_live(merge, eval->live, rest);
        caller = caller ?: callers_find(merge->callers, key, 0);
        if (caller && !caller->frame && caller->address >= eval->site->stack_pointer &&
            caller->address < eval->end)
            return;
        if (!caller || !caller->frame || (caller->code_key == key && caller->address == address))
            break;
        add_named(merge, caller->frame);
        key = caller->code_key;
        address = caller->address;
    }
    add_older(merge, eval, address);
}

static void add_activation(struct merge *merge, const struct eval_frame *eval)
{
    struct python_frame frame = position_find(&merge->facts->places, merge->codes, merge->live, eval);
    uint32_t place = frame.address ? find_live(eval->live, 0, frame.address) : 0;
    if (frame.code) {
        add_frame(merge, &frame);
        add_callers(merge, eval, &frame);
    } else if (eval->live && !has_moved(merge, eval->live)) {
        add_live(merge, eval->live, place ? place - 1 : 0);
    } else if (!merge->merged->count && place) {
        add_live(merge, eval->live, place - 1);
    } else {
        if (merge->merged->count)
            add_named(merge, &python_missed_frames);
        if (eval->live && merge->codes->layout->minor > 10)
            add_older(merge, eval, frame.address);
    }
}

static bool is_in_loop(const struct interpreter *interpreter, const struct call_site *site)
{
    return site->binary == interpreter->binary && site->address >= interpreter->eval_start &&
           site->address < interpreter->eval_end;
}

/* The loop's cold part has no symbol, but has the same size of frame and the same callers. */
static bool is_eval(struct merge *merge, const struct eval_frame *eval)
{
    struct eval_facts *facts = merge->facts;
    const struct call_site *site = eval->site;
    uint64_t size = eval->end - site->stack_pointer;
    if (site->binary != merge->interpreter->binary)
        return false;
    bool is_known_caller = false;
    for (size_t i = 0; i < ARRAY_SIZE(facts->called_from); i++)
        is_known_caller |= facts->called_from[i] == site[1].address;
    if (!is_in_loop(merge->interpreter, site))
        return facts->frame_size ? size == facts->frame_size && (is_known_caller || eval->live)
                                 : eval->live && !has_moved(merge, eval->live);
    if (!eval->is_interrupted && (!facts->frame_size || size < facts->frame_size))
        facts->frame_size = size;
    if (!is_known_caller)
        facts->called_from[facts->call_count++ % ARRAY_SIZE(facts->called_from)] = site[1].address;
    return true;
}

bool merge_stacks(struct merge *merge)
{
    const struct call_stack *native = merge->native;
    const struct activation *live = merge->live->activations, *end = live + merge->live->count;
    bool is_innermost = true;
    merge->merged->count = 0;
    for (const struct activation *each = live; each < end && merge->codes->layout->minor > 10; each++)
        callers_note(merge->callers, merge->codes, each);
    for (uint32_t i = 0; i <= native->count; i++) {
        const struct call_site *site = &native->sites[i];
        /* These began after the snapshot, or the unwinder passed over them or stopped short. */
        for (; live < end && (i == native->count || live->anchor < site->stack_pointer); live++) {
            if (!has_moved(merge, live))
                add_live(merge, live, 0);
            else if (i == native->count && (live + 1 == end || merge->codes->layout->minor > 10))
                add_named(merge, &python_missed_frames), add_live(merge, live, live->count > 1);
        }
        if (i == native->count)
            break;
        struct eval_frame eval = {merge->snapshot, site, native->saved[i], .is_interrupted = i == 0,
                                  .is_innermost = is_innermost};
        eval.end = i + 1 < native->count ? site[1].stack_pointer : 0;
        eval.live = live < end && live->anchor < eval.end ? live : NULL;
        if (eval.end && is_eval(merge, &eval)) {
            add_activation(merge, &eval);
            live += eval.live != NULL;
            is_innermost = false;
        } else if (site->binary != merge->interpreter->binary ||
                   !interpreter_owns(merge->interpreter, site->address)) {
            add_site(merge, site);
        }
    }
    merge->merged->is_whole =
        (native->is_whole || !merge->snapshot->known) && !merge->is_full && !merge->live->is_cut;
    return merge->has_python;
}

bool may_run_python(const struct interpreter *interpreter, const struct call_stack *native)
{
    for (uint32_t i = 0; i < native->count; i++)
        if (native->sites[i].binary == interpreter->binary)
            return true;
    return !native->is_whole || !native->count;
}
