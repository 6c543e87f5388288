/* Turns the names that runtimes give their code into those that users know. */
#ifndef ERGON_STACKS_JIT_CODE_NAME_H
#define ERGON_STACKS_JIT_CODE_NAME_H

#include "format/stacks/stack_samples.h"
#include "stacks/jit/code_file.h"

struct code_name {
    struct stack_frame frame; /* it points into the others */
    char text[CODE_NAME_SIZE];
    char made[CODE_NAME_SIZE];
};

/* Fills in `frame` from `text`, which it cuts up. */
void code_name_parse(struct code_name *name, bool is_java);

/* Rewrites a Java class's name in place: dots for slashes, and without the address that a hidden class has.
 */
void java_name_tidy(char *text);

#endif
