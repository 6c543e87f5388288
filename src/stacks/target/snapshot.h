/* A thread's registers and the top of its stack, at one moment. */
#ifndef ERGON_STACKS_TARGET_SNAPSHOT_H
#define ERGON_STACKS_TARGET_SNAPSHOT_H

#include <stddef.h>
#include <stdint.h>

/* By their numbers in DWARF. */
#if defined(__aarch64__)
enum {
    REGISTER_FRAME = 29,
    REGISTER_LINK = 30,
    REGISTER_STACK = 31,
    REGISTER_COUNT = 32
};
#else
enum {
    REGISTER_FRAME = 6,
    REGISTER_STACK = 7,
    REGISTER_COUNT = 16
};
#endif

struct snapshot {
    uint64_t time_ns; /* monotonic */
    uint64_t pc;
    uint64_t registers[REGISTER_COUNT];
    uint32_t known;       /* a bit for each register. Of a blocked thread, only REGISTER_STACK may be */
    const uint8_t *stack; /* a copy of the bytes from the stack pointer up */
    size_t stack_size;
    uint32_t call_plus_one; /* the system call that it was in; 0 if none, or if that is not known */
};

#endif
