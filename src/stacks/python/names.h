/* The named frames of all of a node's interpreters. They are never freed while the sampler runs, so there is
 * a cap on them. */
#ifndef ERGON_STACKS_PYTHON_NAMES_H
#define ERGON_STACKS_PYTHON_NAMES_H

#include "base/containers/map.h"
#include "format/stacks/stack_samples.h"

/* Zero it to start. */
struct python_names {
    struct string_set texts;
    struct map index;
    VECTOR(struct stack_frame *) frames;
    size_t bytes[2]; /* for code from files, and for code made from strings */
};

/* Stands for frames that had returned before they could be read. */
extern const struct stack_frame python_missed_frames;

const struct stack_frame *python_names_frame(struct python_names *names, const char *function,
                                             const char *file, uint32_t line);
void python_names_free(struct python_names *names);

/* Returns a name such as "<module> (torch/nn/__init__.py)", for free(). */
char *python_module_name(const char *file);

#endif
