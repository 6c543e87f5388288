/* These functions return C++ objects through a hidden pointer: in rdi on x86-64, in x8 on AArch64.
 * C cannot name that pointer, and may copy the result through a temporary of the wrong size. */
#include "hooks/core/assembly.inc"

#if defined(__x86_64__)

.macro jump_through pointer
    jmp *\pointer(%rip)
.endm

.macro attach_keeping_arguments
    sub $24, %rsp
    .cfi_adjust_cfa_offset 24
    mov %rdi, (%rsp)
    mov %rsi, 8(%rsp)
    call pytorch_on_first_query
    mov (%rsp), %rdi
    mov 8(%rsp), %rsi
    add $24, %rsp
    .cfi_adjust_cfa_offset -24
.endm

.macro pass_result_pointer
    mov %rsi, %rax
    mov %edx, %esi
    jmp *%rax
.endm

/* The caller expects the hidden pointer back in rax. */
.macro call_and_return_null function
    movq $0, (%rdi)
    push %rdi
    .cfi_adjust_cfa_offset 8
    mov %rsi, %rdi
    call \function
    pop %rax
    .cfi_adjust_cfa_offset -8
    ret
.endm

#else

/* A branch through x16 may land on the "bti c" that starts a function. */
.macro jump_through pointer
    adrp x16, \pointer
    add x16, x16, :lo12:\pointer
    ldar x16, [x16]
    br x16
.endm

.macro attach_keeping_arguments
    stp x29, x30, [sp, #-32]!
    .cfi_def_cfa_offset 32
    .cfi_offset x29, -32
    .cfi_offset x30, -24
    mov x29, sp
    stp x0, x8, [sp, #16]
    bl pytorch_on_first_query
    ldp x0, x8, [sp, #16]
    ldp x29, x30, [sp], #32
    .cfi_restore x29
    .cfi_restore x30
    .cfi_def_cfa_offset 0
.endm

.macro pass_result_pointer
    mov x8, x0
    mov x16, x1
    mov w0, w2
    br x16
.endm

.macro call_and_return_null function
    str xzr, [x8]
    b \function
.endm

#endif

.macro shim name, pointer, first_call
    .globl \name
    .hidden \name
    begin_function \name
    jump_through \pointer
    end_function \name

    begin_function \first_call
    attach_keeping_arguments
    jump_through \pointer
    end_function \first_call

    .data
    .p2align 3
    .globl \pointer
    .hidden \pointer
    .type \pointer, %object
    .size \pointer, 8
\pointer:
    .quad \first_call
.endm

    shim pytorch_operator_shim, pytorch_operator_query, first_operator_query
    shim pytorch_range_shim, pytorch_range_query, first_range_query

.macro start_callback name, function
    .globl \name
    .hidden \name
    begin_function \name
    call_and_return_null \function
    end_function \name
.endm

    start_callback pytorch_start_operator, pytorch_begin_operator
    start_callback pytorch_start_range, pytorch_begin_range
    start_callback pytorch_start_trial, pytorch_begin_trial

    .globl pytorch_call_query
    .hidden pytorch_call_query
    begin_function pytorch_call_query
    pass_result_pointer
    end_function pytorch_call_query

    .section .note.GNU-stack, "", %progbits
