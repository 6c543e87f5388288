/* The stack sampler: one on a node, for the commands of all its ranks. One thread takes samples, and another
 * names and writes them. */
#ifndef ERGON_STACKS_SAMPLER_H
#define ERGON_STACKS_SAMPLER_H

#include "format/stacks/sample_writer.h"
#include "stacks/tasks/follow_request.h"

struct stack_sampler;

/* Makes room for its descriptors. Call it before the process has threads: from then on, the kernel takes
 * about 15 ms each time that it enlarges their table. */
void stack_sampler_prepare(void);

/* It takes over `writer`. Returns NULL if it cannot start. */
struct stack_sampler *stack_sampler_start(struct sample_writer *writer, bool asks_debuginfod);

/* Returns once the command is followed, or the run has a warning that says why not. It takes over `ancestor`,
 * which is for target_new(). */
void stack_sampler_follow(struct stack_sampler *sampler, const struct follow_request *request, int ancestor);

/* Takes no sample after `end_ns`, which has just passed, of what is left of the command of `pid`. */
void stack_sampler_unfollow(struct stack_sampler *sampler, pid_t pid, uint64_t end_ns);

/* Leaves every command, writes all samples, and frees it. A thread that hangs on a program's file may remain,
 * so leave by _exit(). */
void stack_sampler_stop(struct stack_sampler *sampler);

#endif
