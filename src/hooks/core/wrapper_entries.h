/* What wrapper.c and wrapper_entries.S agree on. */
#ifndef ERGON_HOOKS_CORE_WRAPPER_ENTRIES_H
#define ERGON_HOOKS_CORE_WRAPPER_ENTRIES_H

#define WRAPPER_COUNT 512
#define WRAPPER_ENTRY_SIZE 16

/* Both ABIs pass an integer or a pointer in a word of its own, so one signature fits every function that has
 * up to twelve of those. The upper bits of a narrower argument are undefined. */
#define WRAPPER_WORDS 12

#ifndef __ASSEMBLER__
extern const char wrapper_entries[WRAPPER_COUNT][WRAPPER_ENTRY_SIZE];

/* After the words comes one more, which is 0. If it is set, the entry jumps there instead of returning. */
long wrapper_dispatch(unsigned number, long *words);
#endif

#endif
