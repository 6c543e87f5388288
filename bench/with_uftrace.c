/* Each span is a call of a function built with -pg. */
#define TRACED static __attribute__((noinline)) void
/* Keeps the call from being removed, or turned into a jump. */
#define KEEP() __asm__ volatile("")

TRACED load(void)
{
    KEEP();
}

TRACED im2col(void)
{
    KEEP();
}

TRACED conv(void)
{
    im2col();
    KEEP();
}

TRACED step(void)
{
    load();
    conv();
    KEEP();
}

#define NESTED_TURN() step()
#define BEGIN(unit) abort()
#define END(unit) abort()
#include "harness.h"

int main(void)
{
    return serve();
}
