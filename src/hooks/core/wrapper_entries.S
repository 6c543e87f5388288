/* Where a wrapped import lands. Each entry gathers the arguments into words and calls wrapper_dispatch(). It
 * then returns, or jumps on with the caller's stack as it was, which C cannot promise. */
#include "hooks/core/assembly.inc"
#include "hooks/core/wrapper_entries.h"

#if defined(__x86_64__)

.macro enter number
    mov $\number, %r11d
    jmp dispatch
.endm

#define JUMP (WRAPPER_WORDS * 8)
#define FRAME (JUMP + 8)

    begin_function dispatch
    sub $FRAME, %rsp
    .cfi_adjust_cfa_offset FRAME
    mov %rdi, (%rsp)
    mov %rsi, 8(%rsp)
    mov %rdx, 16(%rsp)
    mov %rcx, 24(%rsp)
    mov %r8, 32(%rsp)
    mov %r9, 40(%rsp)
    .irp offset, 0, 8, 16, 24, 32, 40
    mov FRAME + 8 + \offset(%rsp), %rax
    mov %rax, 48 + \offset(%rsp)
    .endr
    movq $0, JUMP(%rsp)
    mov %r11d, %edi
    mov %rsp, %rsi
    call wrapper_dispatch
    mov JUMP(%rsp), %r11
    mov (%rsp), %rdi
    mov 8(%rsp), %rsi
    mov 16(%rsp), %rdx
    mov 24(%rsp), %rcx
    mov 32(%rsp), %r8
    mov 40(%rsp), %r9
    add $FRAME, %rsp
    .cfi_adjust_cfa_offset -FRAME
    test %r11, %r11
    jnz 1f
    ret
1:  jmp *%r11
    end_function dispatch

#else

.macro enter number
    mov w9, #\number
    b dispatch
.endm

#define JUMP (16 + WRAPPER_WORDS * 8)
#define FRAME (JUMP + 16)

    begin_function dispatch
    stp x29, x30, [sp, #-FRAME]!
    .cfi_def_cfa_offset FRAME
    .cfi_offset x29, -FRAME
    .cfi_offset x30, 8 - FRAME
    mov x29, sp
    stp x0, x1, [sp, #16]
    stp x2, x3, [sp, #32]
    stp x4, x5, [sp, #48]
    stp x6, x7, [sp, #64]
    ldp x0, x1, [sp, #FRAME]
    ldp x2, x3, [sp, #FRAME + 16]
    stp x0, x1, [sp, #80]
    stp x2, x3, [sp, #96]
    str xzr, [sp, #JUMP]
    mov w0, w9
    add x1, sp, #16
    bl wrapper_dispatch
    ldr x16, [sp, #JUMP]
    ldp x9, x1, [sp, #16]
    ldp x2, x3, [sp, #32]
    ldp x4, x5, [sp, #48]
    ldp x6, x7, [sp, #64]
    ldp x29, x30, [sp], #FRAME
    .cfi_restore x29
    .cfi_restore x30
    .cfi_def_cfa_offset 0
    cbnz x16, 1f
    ret
1:  mov x0, x9
    br x16
    end_function dispatch

#endif

    .globl wrapper_entries
    .hidden wrapper_entries
    begin_function wrapper_entries
    enter 0
    .set number, 1
    .rept WRAPPER_COUNT - 1
    .org wrapper_entries + number * WRAPPER_ENTRY_SIZE
    LANDING_PAD
    enter number
    .set number, number + 1
    .endr
    end_function wrapper_entries

    .section .note.GNU-stack, "", %progbits
