/* Names a process's generated code from its perf map or its jitdump. Only the thread that writes samples may
 * call these. */
#ifndef ERGON_STACKS_JIT_JIT_H
#define ERGON_STACKS_JIT_JIT_H

#include <stdbool.h>
#include <sys/types.h>

#include "format/stacks/sample_writer.h"

#define GENERATED_CODE "[generated code]"

struct jit;

struct jit_process {
    pid_t pid;
    pid_t inner_pid;   /* as it sees it */
    uint64_t since_ns; /* of its fork or exec; 0 if that was not seen */
};

/* It takes `parent`: a new one for the process whose code this one has from a fork, or NULL. Nothing is
 * opened until it is needed. */
struct jit *jit_new(struct sample_writer *writer, struct jit_process process, struct jit *parent);

/* Give it each executable mapping that it wants: a jitdump, which a runtime maps to make it known, or a
 * runtime that must be asked for names. */
bool jit_is_dump(const char *name);
bool jit_wants_mapping(const char *path);
void jit_add_mapping(struct jit *jit, const char *path);

/* The jit hook's dump is in a memfd, which must be opened while the process lives. This takes `fd`. */
bool jit_is_hook_dump(const char *path);
void jit_set_hook_dump(struct jit *jit, int fd);

/* Returns the id of the frame for the code that was at an address at that time. */
uint32_t jit_frame(struct jit *jit, uint64_t address, uint64_t time_ns);

/* Call it once the process has ended or is left, since some runtimes write their map only at exit. */
void jit_free(struct jit *jit);

#endif
