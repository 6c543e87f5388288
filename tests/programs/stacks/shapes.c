/* Works in stacks of many shapes: shapes MILLISECONDS PART... Prints each part's CPU time. Each has a leaf of
 * its own, PART_leaf, and tests/scenarios/unwinding.py has its true callers. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>

#if defined(__clang__)
#define FUNCTION __attribute__((noinline, used)) static
#else
#define FUNCTION __attribute__((noipa)) static
#endif

/* After a call, this keeps it from becoming a jump. */
#define STAY() (sink++)
#define TURNS 400000
#define STACK_BYTES (64 << 10)

static volatile unsigned sink;
static uint64_t part_ns;
static uint64_t end_ns;

FUNCTION uint64_t cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* A leaf makes no frame, so on AArch64 its caller is only in the link register. */
#define LEAF(name)                                                                                           \
    FUNCTION void name##_leaf(void)                                                                          \
    {                                                                                                        \
        for (int i = 0; i < TURNS; i++)                                                                      \
            sink++;                                                                                          \
    }                                                                                                        \
    FUNCTION void name##_work(void)                                                                          \
    {                                                                                                        \
        while (cpu_ns() < end_ns)                                                                            \
            name##_leaf();                                                                                   \
    }

LEAF(plain)
LEAF(threaded)
LEAF(handled)
LEAF(alternate)
LEAF(coroutine)
LEAF(recursive)
LEAF(deep)
LEAF(realigned)

FUNCTION void plain(void)
{
    plain_work();
    STAY();
}

FUNCTION void *thread_main(void *nothing)
{
    threaded_work();
    STAY();
    return nothing;
}

FUNCTION void threaded(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, thread_main, NULL) == 0)
        pthread_join(thread, NULL);
}

/* Its time goes to a PLT entry, libc and the vDSO. */
FUNCTION void clocks(void)
{
    struct timespec now;
    while (cpu_ns() < end_ns)
        for (int i = 0; i < 5000; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
}

FUNCTION void on_signal(int number)
{
    (number == SIGUSR1 ? handled_work : alternate_work)();
    STAY();
}

FUNCTION void handled(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    raise(SIGUSR1);
    STAY();
}

FUNCTION void alternate(void)
{
    static char room[STACK_BYTES];
    sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR2);
    STAY();
}

FUNCTION void coroutine_main(void)
{
    coroutine_work();
    STAY();
}

FUNCTION void coroutine(void)
{
#ifdef __GLIBC__
    static char room[STACK_BYTES];
    static ucontext_t outer;
    static ucontext_t inner;
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = room, .ss_size = sizeof room};
    inner.uc_link = &outer;
    makecontext(&inner, coroutine_main, 0);
    swapcontext(&outer, &inner);
#else
    coroutine_main();
#endif
}

/* NOLINTBEGIN(misc-no-recursion) */
FUNCTION void recurse(int depth)
{
    if (depth)
        recurse(depth - 1);
    else
        recursive_work();
    STAY();
}

FUNCTION void descend(int depth)
{
    volatile char room[20000];
    room[0] = 0;
    if (depth)
        descend(depth - 1);
    else
        deep_work();
    sink += room[0];
}

/* Leaves return addresses below the stack pointer, from calls of every kind. */
static void (*volatile litter_again)(unsigned);

FUNCTION void litter(unsigned choices)
{
    char text[16];
    if (choices <= 1)
        snprintf(text, sizeof text, "%f", (double)sink);
    else if (choices % 2)
        litter_again(choices / 2);
    else
        litter(choices / 2);
    STAY();
}
/* NOLINTEND(misc-no-recursion) */

FUNCTION void recursive(void)
{
    recurse(3000);
    STAY();
}

/* As in a state machine, the pointer has changed by the time that anybody looks at the call through it. */
void (*next_state)(void);

FUNCTION void first_state(void)
{
    next_state = plain;
    descend(7);
    STAY();
}

/* No copy of the stack reaches its callers. */
FUNCTION void deep(void)
{
    next_state = first_state;
    __asm__ volatile("" ::: "memory");
    next_state();
    STAY();
}

/* On x86-64, only a DWARF expression can tell where its caller's frame is. */
FUNCTION void realigned(void)
{
    _Alignas(64) volatile char fixed[64];
    volatile char *sized = alloca(sink % 64 + 1);
    fixed[0] = sized[0] = 0;
    realigned_work();
    sink += fixed[0] + sized[0];
}

/* perf's copy ends in the unused part of the buffer. */
FUNCTION void sparse_leaf(void)
{
    volatile char buffer[12 << 10];
    for (int i = 0; i < TURNS / 10; i++)
        buffer[0] = (char)i;
    sink += buffer[0];
}

FUNCTION void *sparse_main(void *nothing)
{
    while (cpu_ns() < end_ns)
        sparse_leaf();
    return nothing;
}

FUNCTION void sparse(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(
        &attributes, mmap(NULL, 2 * STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
        2 * STACK_BYTES);
    pthread_create(&thread, &attributes, sparse_main, NULL);
    pthread_join(thread, NULL);
}

/* The rules of these two need the frame pointer, which /proc does not give of a thread that waits. */
FUNCTION void blocked_leaf(void)
{
    volatile char *sized = alloca(sink % 64 + 256);
    sized[0] = 0;
    nanosleep(&(struct timespec){(time_t)(part_ns / 1000000000), (long)(part_ns % 1000000000)}, NULL);
    sink += sized[0];
}

FUNCTION void blocked(void)
{
    volatile char *sized = alloca(sink % 64 + 1);
    sized[0] = 0;
    litter(0x1b6d);
    blocked_leaf();
    sink += sized[0];
}

/* Kernels with no unwinding rules, which count down their argument. They are copied to anonymous memory. */
__attribute__((visibility("hidden"))) extern const char kernels[], kernel_with_record[], kernel_with_locals[],
    kernel_with_buffer[], kernels_end[];

#if defined(__aarch64__)
#define COUNT_DOWN "1: subs x0, x0, #1; b.ne 1b;"
__asm__(".section .rodata; .balign 4; kernels:"
        "mov x9, x0;" COUNT_DOWN "ret;"
        "kernel_with_record: stp x29, x30, [sp, #-16]!; mov x29, sp;" COUNT_DOWN
        "ldp x29, x30, [sp], #16; ret;"
        "kernel_with_locals: sub sp, sp, #192;" COUNT_DOWN "add sp, sp, #192; ret;"
        "kernel_with_buffer: sub sp, sp, #4096; str xzr, [sp];" COUNT_DOWN "add sp, sp, #4096; ret;"
        "kernels_end: .text");
#else
#define COUNT_DOWN "1: dec %rdi; jnz 1b;"
/* The third is like oneDNN's, and the last like OpenBLAS's. */
__asm__(".section .rodata; kernels:" COUNT_DOWN "ret;"
        "kernel_with_record: push %rbp; mov %rsp, %rbp; push $0;" COUNT_DOWN "leave; ret;"
        "kernel_with_locals: push %rbx; push %rbp; push %r12; sub $192, %rsp; mov %rdi, %rbp;" COUNT_DOWN
        "add $192, %rsp; pop %r12; pop %rbp; pop %rbx; ret;"
        "kernel_with_buffer: push %rbx; mov %rsp, %rbx; sub $4200, %rsp; and $-4096, %rsp;" COUNT_DOWN
        "mov %rbx, %rsp; pop %rbx; ret;"
        "kernels_end: .text");
#endif

/* What it leaves on the stack looks just like callers of the kernel. */
FUNCTION void call_kernel(void (*kernel)(long), unsigned choices)
{
    litter_again(choices);
    kernel(TURNS);
    STAY();
}

FUNCTION void generated(void)
{
    const char *starts[] = {kernels, kernel_with_record, kernel_with_locals, kernel_with_buffer};
    size_t size = (size_t)(kernels_end - kernels);
    char *code = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, kernels, size);
    __builtin___clear_cache(code, code + size);
    for (unsigned turn = 0; cpu_ns() < end_ns; turn++)
        call_kernel((void (*)(long))(code + (starts[turn % 4] - kernels)), turn * 2654435761U >> 12);
}

int main(int count, char **arguments)
{
#define PART(name)                                                                                           \
    {                                                                                                        \
#name, name                                                                                          \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } parts[] = {PART(plain),     PART(threaded),  PART(clocks),    PART(handled),
                 PART(alternate), PART(coroutine), PART(recursive), PART(deep),
                 PART(realigned), PART(blocked),   PART(generated), PART(sparse)};
    litter_again = litter;
    part_ns = strtoull(arguments[1], NULL, 10) * 1000000;
    for (int i = 2; i < count; i++) {
        for (size_t j = 0; j < sizeof parts / sizeof *parts; j++) {
            if (strcmp(arguments[i], parts[j].name) != 0)
                continue;
            uint64_t start = cpu_ns();
            end_ns = start + part_ns;
            parts[j].run();
            printf("%s\t%llu\n", parts[j].name, (unsigned long long)(cpu_ns() - start));
        }
    }
    return 0;
}
