/* Symbols of every awkward kind. It is linked, but never run. */
#include <stdlib.h>
#include <string.h>

int exported(int x)
{
    return x * rand();
}

static __attribute__((noinline)) int hidden(int x)
{
    while (rand() % x)
        x += rand();
    return x;
}

int __lib_grab(int x)
{
    return hidden(x) + 1;
}
int grab(int x) __attribute__((weak, alias("__lib_grab")));

static int chosen(int x)
{
    return x + rand() % 7;
}

static int (*choose(void))(int)
{
    return chosen;
}
static int indirect(int x) __attribute__((ifunc("choose")));

int calls(char *a, const char *b)
{
    return indirect(strcmp(a, b)) + 1;
}

__asm__(".text\n.globl bare\nbare:\nnop\nnop\nnop\nnop\nret\n"
        ".p2align 4\nafter_bare:\n.cfi_startproc\nnop\nnop\nret\n.cfi_endproc\n");
