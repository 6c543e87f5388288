#ifndef ERGON_TESTS_LOOP_H
#define ERGON_TESTS_LOOP_H

#include <stdint.h>

#define NOINLINE __attribute__((noinline))

/* The two units on which ergon and the kernel's multiplexing are compared. */
#define SHORT_TURNS 100000
#define LONG_TURNS 250000

/* Two instructions a turn, and at least one turn. */
static NOINLINE void loop(uint64_t turns)
{
#if defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(turns) : : "cc");
#else
    __asm__ volatile("1: dec %0\n jnz 1b" : "+r"(turns) : : "cc");
#endif
}

#endif
