/* From a snapshot to a call stack. Only the thread that takes samples may call these. */
#ifndef ERGON_STACKS_UNWIND_UNWIND_H
#define ERGON_STACKS_UNWIND_UNWIND_H

#include "format/stacks/stack_samples.h"
#include "stacks/binaries/address_space.h"
#include "stacks/unwind/registers.h"

#define CALL_STACK_MAX 1024

/* One frame, before it has a name. It is in a binary, or has a `frame`, or is generated code. */
struct call_site {
    struct binary *binary;
    /* In a binary, its own address. In a caller it lies inside the call, and is not the return address. */
    uint64_t address;
    const struct stack_frame *frame; /* already named; it never changes, and lives as long as the sampler */
    uint64_t stack_pointer;          /* its locals lie from here up to its caller's */
};

struct call_stack {
    uint32_t count;
    bool is_whole;                          /* it reaches the thread's first function */
    struct call_site sites[CALL_STACK_MAX]; /* innermost first */
    /* Each site's SAVED_REGISTERS, where an interpreter keeps its place; 0 for one that is not known. */
    uint64_t saved[CALL_STACK_MAX][SAVED_COUNT];
};

/* It keeps the rules of every binary, for all processes. */
struct unwinder;

struct unwinder *unwinder_new(void);
void unwinder_free(struct unwinder *unwinder);

/* Unmaps its file, until it is needed again. */
void unwinder_close_binary(struct unwinder *unwinder, const struct binary *binary);

/* Gives at least the innermost frame. */
void unwind(struct unwinder *unwinder, struct address_space *space, const struct snapshot *snapshot,
            struct call_stack *stack);

#endif
