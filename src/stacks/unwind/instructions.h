/* Recognises the few instructions that unwinding without rules depends on. */
#ifndef ERGON_STACKS_UNWIND_INSTRUCTIONS_H
#define ERGON_STACKS_UNWIND_INSTRUCTIONS_H

#include "stacks/unwind/registers.h"

/* Callers give so many bytes of code, with zeros for what cannot be read. */
#define CODE_BEFORE 8
#define CODE_AFTER 24
#define PROLOGUE_BYTES 96
#define EPILOGUE_BYTES 24

#if defined(__aarch64__)
#define INSTRUCTION_ALIGNMENT 4
#else
#define INSTRUCTION_ALIGNMENT 1
#endif

enum branch_kind {
    BRANCH_NONE,
    BRANCH_DIRECT,   /* to `target` */
    BRANCH_POINTER,  /* to the address that is stored at `target` */
    BRANCH_COMPUTED, /* to anywhere */
};

struct branch {
    enum branch_kind kind;
    uint64_t target;
};

/* The call that ends at `address`. Bytes can look like both kinds, so the second ignores direct calls. */
struct branch call_before(const uint8_t code[CODE_BEFORE], uint64_t address);
struct branch indirect_call_before(const uint8_t code[CODE_BEFORE], uint64_t address);

/* Any jump that starts at `address`. */
struct branch jump_at(const uint8_t code[CODE_AFTER], uint64_t address);

/* The jump of a function that does nothing else, such as a PLT entry. */
struct branch stub_at(const uint8_t code[CODE_AFTER], uint64_t address);

/* Whether the return address is still, or again, where the call put it. */
bool is_at_frame_edge(const uint8_t code[CODE_AFTER]);

bool is_sigreturn(const uint8_t code[CODE_AFTER]);
bool is_thread_exit(const uint8_t code[CODE_AFTER]);

/* How far above the stack pointer a signal's frame has a register, once the handler has returned. */
uint64_t signal_frame_offset(unsigned number);

/* At least how far below its return address a function moves the stack pointer. */
uint64_t prologue_frame_size(const uint8_t code[PROLOGUE_BYTES]);

/* Finds the first epilogue that restores registers. Returns where it starts, or `size`; and gives how far it
 * moves the stack pointer before it returns. */
size_t find_epilogue(const uint8_t *code, size_t size, uint64_t *frame_size);

#endif
