/* Which function a PLT entry jumps to, on x86-64 and AArch64. */
#ifndef ERGON_STACKS_SYMBOLS_PLT_H
#define ERGON_STACKS_SYMBOLS_PLT_H

#include "stacks/symbols/symbol_table.h"

/* Returns whether an address is in a PLT. If so, `target` is that function's symbol, or NULL. */
bool plt_find(Elf *elf, const struct symbol_table *table, uint64_t address, const char **target);

#endif
