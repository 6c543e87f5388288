/* Whether the kernel lets ergon read and stop a program, and if not, why. */
#ifndef ERGON_STACKS_STOPPING_STOP_PERMISSION_H
#define ERGON_STACKS_STOPPING_STOP_PERMISSION_H

#include <stdbool.h>
#include <sys/types.h>

/* The values of kernel.yama.ptrace_scope. */
enum {
    SCOPE_ANCESTORS = 1,
    SCOPE_CAPABILITY,
    SCOPE_NOBODY,
};

/* 0 without Yama. */
long yama_scope(void);

/* Whether the caller may, or else, if it `has_ancestor`, the `ergon run` that started the process. */
bool memory_may_be_read(pid_t pid, bool has_ancestor);

bool kernel_is_before(const char *release);

bool stops_can_be_undone(void);

/* Returns a CAUSE of warnings/table.h, for free(). */
char *stop_refusal_cause(bool has_ancestor);

#endif
