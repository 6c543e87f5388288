#ifndef ERGON_STACKS_BINARIES_TRUNCATION_H
#define ERGON_STACKS_BINARIES_TRUNCATION_H

/* From now on, the calling thread reads zeros from a mapped file that was truncated, and gets no SIGBUS. */
void survive_truncation(void);

#endif
