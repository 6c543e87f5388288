/* Reads the code cache of a HotSpot JVM from outside, for the names and sizes of its frames. Only the thread
 * that takes samples may call these. */
#ifndef ERGON_STACKS_HOTSPOT_HOTSPOT_H
#define ERGON_STACKS_HOTSPOT_HOTSPOT_H

#include "format/stacks/stack_samples.h"
#include "stacks/binaries/address_space.h"

/* Where the interpreter keeps these, in bytes below the frame pointer, on x86-64 and AArch64. */
#define INTERPRETER_CALLER_STACK 8
#define INTERPRETER_METHOD 24

/* A compiled method, a stub or the interpreter. */
struct java_code {
    const struct stack_frame *frame; /* as in a call_site */
    bool is_interpreter;
    uint32_t frame_size; /* with the return address; 0 if it has no fixed size */
    uint64_t body;       /* where the frame has been made */
};

/* What all of a node's JVMs share. */
struct hotspot;

struct hotspot *hotspot_new(void);
void hotspot_free(struct hotspot *hotspot);

/* Returns false if the address is in no JVM's code cache. */
bool hotspot_find_code(struct hotspot *hotspot, struct address_space *space, uint64_t address,
                       uint64_t time_ns, struct java_code *code);

/* For a process in which code has been found. Returns NULL if `method` is no Method. */
const struct stack_frame *hotspot_method(struct hotspot *hotspot, struct address_space *space,
                                         uint64_t method, uint64_t time_ns);

#endif
