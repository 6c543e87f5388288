/* What a frame is called in every output. */
#ifndef ERGON_ANALYSIS_SAMPLES_FRAME_NAMES_H
#define ERGON_ANALYSIS_SAMPLES_FRAME_NAMES_H

#include "format/stacks/stack_samples.h"

/* For free(). One that has no name is LIBRARY+0xOFFSET. */
char *frame_function(const struct stack_frame *frame);

/* FILE:LINE, for free(). One that has no line is called as its function is. */
char *frame_line(const struct stack_frame *frame);

/* Stands for the function of a sample that has no stack. */
static inline const char *stackless_function(enum sample_state state)
{
    return state == SAMPLE_LOST ? "[lost]" : "[no stack]";
}

#endif
