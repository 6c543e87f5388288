/* Calls a function on another stack. swapcontext() would do, but musl has none and sanitizers intercept it.
 */
#ifndef ERGON_BASE_STACK_SWITCH_H
#define ERGON_BASE_STACK_SWITCH_H

/* `top` is the end of that stack's memory, aligned to 16 bytes. */
__attribute__((visibility("hidden"))) void stack_call_on(void *context, void (*work)(void *), void *top);

#endif
