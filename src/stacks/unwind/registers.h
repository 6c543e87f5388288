/* The registers of one frame, by their numbers in DWARF. */
#ifndef ERGON_STACKS_UNWIND_REGISTERS_H
#define ERGON_STACKS_UNWIND_REGISTERS_H

#include <stdbool.h>

#include "stacks/target/snapshot.h"

#define REGISTER_PC REGISTER_COUNT

/* SAVED_REGISTERS are the return address, the frame pointer, and the others that a call preserves. */
#if defined(__aarch64__)
#define SAVED_REGISTERS 30, 29, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28
#define SAVED_COUNT 12
#define HAS_LINK_REGISTER true
#else
#define SAVED_REGISTERS 16, 6, 3, 12, 13, 14, 15
#define SAVED_COUNT 7
#define HAS_LINK_REGISTER false
#endif

enum {
    SAVED_RETURN,
    SAVED_FRAME
};

struct registers {
    /* If the stack pointer is not known, its value is still a lower bound. */
    uint64_t values[REGISTER_COUNT + 1];
    uint64_t known;
    bool is_interrupted; /* by a sample or a signal. Otherwise the pc is a return address */
};

static inline bool register_is_known(const struct registers *registers, uint64_t number)
{
    return number <= REGISTER_PC && registers->known >> number & 1;
}

static inline void register_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= 1ULL << number;
}

/* Removes pointer authentication's signature. The instruction is XPACLRI, a no-op where there is none. */
static inline uint64_t code_address(uint64_t pointer)
{
#if defined(__aarch64__)
    register uint64_t link __asm__("x30") = pointer;
    __asm__("hint #7" : "+r"(link));
    return link;
#else
    return pointer;
#endif
}

#endif
