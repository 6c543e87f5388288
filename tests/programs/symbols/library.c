/* Symbols of every awkward kind. It is linked, but never run. */
#include <stdlib.h>
#include <string.h>

int exported(int x);
int __lib_grab(int x);
int calls(char *a, const char *b);

int exported(int x)
{
    return x * (int)random();
}

static __attribute__((noinline)) int hidden(int x)
{
    while ((int)random() % x)
        x += (int)random();
    return x;
}

int __lib_grab(int x)
{
    return hidden(x) + 1;
}
int grab(int x) __attribute__((weak, alias("__lib_grab")));

static int chosen(int x)
{
    return x + (int)random() % 7;
}

__attribute__((used)) static int (*choose(void))(int)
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
