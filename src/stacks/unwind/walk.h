/* One walk up a stack. unwind.c follows rules, and rescue.c proposes callers where there are none. */
#ifndef ERGON_STACKS_UNWIND_WALK_H
#define ERGON_STACKS_UNWIND_WALK_H

#include "stacks/hotspot/hotspot.h"
#include "stacks/unwind/call_check.h"

#define KNOWN_EPILOGUES 512

/* Generated code from `start` to `end` runs on to an epilogue. It is only a hint, so it may be out of date.
 */
struct epilogue {
    const struct address_space *space;
    uint64_t start;
    uint64_t end;
    uint64_t frame_size;
};

struct walk {
    struct rules rules;
    struct call_checker checker;
    struct stack_memory memory;
    struct hotspot *hotspot;
    struct address_space *space;
    struct epilogue epilogues[KNOWN_EPILOGUES];
};

struct frame {
    struct registers registers;
    struct code code;
    /* After a scan on x86-64, the frame pointer is `old_frame_pointer`, or was saved below this; otherwise 0.
     */
    uint64_t saved_below;
    uint64_t old_frame_pointer;
};

/* Sets its code from its pc. Returns whether there is any there. */
static inline bool frame_locate(struct walk *walk, struct frame *frame)
{
    frame->code = code_at(&walk->rules, walk->space, frame->registers.values[REGISTER_PC],
                          !frame->registers.is_interrupted);
    return frame->code.is_mapped;
}

#endif
