/* Evaluates the DWARF expressions of unwinding rules. */
#ifndef ERGON_STACKS_UNWIND_EXPRESSION_H
#define ERGON_STACKS_UNWIND_EXPRESSION_H

#include <elfutils/libdw.h>

#include "stacks/unwind/registers.h"
#include "stacks/unwind/stack_memory.h"

struct expression_input {
    const struct registers *registers;
    struct stack_memory *memory;
    uint64_t cfa;
};

/* Returns false for an unknown register or operation, or memory that cannot be read. */
bool expression_value(const struct expression_input *input, const Dwarf_Op *ops, size_t count,
                      uint64_t *value);

/* The same for a location description: gives what is at that place. */
bool expression_fetch(const struct expression_input *input, const Dwarf_Op *ops, size_t count,
                      uint64_t *value);

#endif
