/* The probe's dealings with stacks. The caller's may be a small one for signals, so deep work runs on a stack
 * of ergon's own. And a thread inside ergon notes that call's stack address, its mark: a later call that is
 * no deeper on the same stack knows that a longjmp() has abandoned the earlier one. */
#ifndef ERGON_PROBE_OWN_STACK_H
#define ERGON_PROBE_OWN_STACK_H

#include <stdbool.h>
#include <stdint.h>

#include "base/util.h"

/* A mark tells where on the stack a call is. The fast path's is the stack pointer. Any other has this bit. */
#define STACK_MARK_GENERAL 1

/* It is the same in every function that the program calls from one of its frames. */
#define STACK_MARK_HERE() ((uintptr_t)__builtin_dwarf_cfa() | STACK_MARK_GENERAL)

/* For work that no later call can take for abandoned. */
#define STACK_MARK_FOR_GOOD UINTPTR_MAX

/* Stores the fast path's mark. It costs what storing a constant would, which plain C does not manage. */
ALWAYS_INLINE void stack_store_mark(_Atomic uintptr_t *mark_word)
{
#if defined(__x86_64__)
    __asm__ volatile("mov %%rsp, %0" : "=m"(*(uintptr_t *)mark_word));
#else
    uintptr_t mark;
    __asm__ volatile("mov %1, sp\n\tstr %1, %0" : "=m"(*(uintptr_t *)mark_word), "=&r"(mark));
#endif
}

/* Whether the call at `mark` is over, though it never returned, as seen by the call at `here`. In doubt it
 * is taken to have been interrupted by that call. */
bool stack_was_unwound(uintptr_t mark, uintptr_t here);

/* Takes the page faults of the stack that later calls will use, unless that stack may be a small one. */
void stack_warm(void);

/* Runs `work` on a stack of ergon's own. Needs the recorder's lock. */
void stack_run_aside(void (*work)(void *context), void *context);

/* Maps that stack now, and not at its first use. Needs the lock too. */
void stack_map_aside(void);

/* In a forked child, leaves that stack to the parent's thread that was on it. */
void stack_forget_user(void);

#endif
