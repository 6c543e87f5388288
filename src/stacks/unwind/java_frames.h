/* Unwinds a HotSpot JVM's frames by what its code cache says of them. */
#ifndef ERGON_STACKS_UNWIND_JAVA_FRAMES_H
#define ERGON_STACKS_UNWIND_JAVA_FRAMES_H

#include "stacks/unwind/walk.h"

/* The ways in which a frame may lie on the stack. */
enum java_shape {
    JAVA_NO_FRAME,
    JAVA_SAVED_FRAME_POINTER, /* and nothing else yet */
    JAVA_FRAME_RECORD,
    JAVA_WHOLE_FRAME, /* those after it have so many more words, which a type check has pushed */
    JAVA_SHAPES_MAX = JAVA_WHOLE_FRAME + 4,
};

struct java_frame {
    struct java_code code;
    size_t shape_count; /* 1 for a caller; a frame that was interrupted may be half made */
    enum java_shape shapes[JAVA_SHAPES_MAX]; /* the likeliest first */
};

/* Returns false if it is no JVM's. */
bool java_frame_find(struct walk *walk, const struct frame *frame, struct java_frame *java);

enum step java_frame_step(struct walk *walk, const struct frame *callee, const struct java_frame *java,
                          enum java_shape shape, struct frame *caller);

#endif
