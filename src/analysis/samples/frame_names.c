#include "analysis/samples/frame_names.h"

#include <inttypes.h>

#include "base/containers/heap.h"

static bool is_known(const char *text)
{
    return text && text[0];
}

char *frame_function(const struct stack_frame *frame)
{
    if (is_known(frame->function))
        return heap_copy(frame->function, SIZE_MAX);
    return is_known(frame->library) ? heap_format("%s+0x%" PRIx64, frame->library, frame->offset)
                                    : heap_format("[unknown]");
}

char *frame_line(const struct stack_frame *frame)
{
    return is_known(frame->file) && frame->line ? heap_format("%s:%" PRIu32, frame->file, frame->line)
                                                : frame_function(frame);
}
