#ifndef ERGON_BASE_THREADS_PROMPT_TURNS_H
#define ERGON_BASE_THREADS_PROMPT_TURNS_H

/* Gives the calling thread a short slice, with which it gets a CPU as soon as it wakes (from Linux 6.12), and
 * no greater share. */
void ask_for_prompt_turns(void);

#endif
