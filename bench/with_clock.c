/* The floor: one bare read of the CPU's counter at each boundary. */
#if defined(__x86_64__)
#define READ_COUNTER() __asm__ volatile("rdtsc" ::: "rax", "rdx")
#else
#define READ_COUNTER() __asm__ volatile("mrs x9, cntvct_el0" ::: "x9")
#endif

#define BEGIN(unit) READ_COUNTER()
#define END(unit) READ_COUNTER()
#include "harness.h"

int main(void)
{
    return serve();
}
