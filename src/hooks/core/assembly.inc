/* What the hooks' assembly files share. */

#if defined(__x86_64__)
#include <cet.h>
#define LANDING_PAD _CET_ENDBR
#elif defined(__aarch64__)
#define LANDING_PAD hint 34 /* bti c */
#else
#error "ergon supports x86-64 and AArch64"
#endif

.macro begin_function name
    .text
    .p2align 4
    .type \name, %function
\name:
    .cfi_startproc
    LANDING_PAD
.endm

.macro end_function name
    .cfi_endproc
    .size \name, . - \name
.endm
