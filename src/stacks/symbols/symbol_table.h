/* A binary's code symbols, by address. */
#ifndef ERGON_STACKS_SYMBOLS_SYMBOL_TABLE_H
#define ERGON_STACKS_SYMBOLS_SYMBOL_TABLE_H

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

struct symbol {
    const char *name; /* as it is in the file; NULL if there is none */
    uint64_t start;
};

struct symbol_table;

/* It is empty, and covers the code of `elf`. */
struct symbol_table *symbol_table_new(Elf *elf);
void symbol_table_free(struct symbol_table *table);

/* Adds the SHT_SYMTAB or SHT_DYNSYM of a file, which it borrows. Returns false if that has none. */
bool symbol_table_add(struct symbol_table *table, Elf *elf, uint32_t type);

/* Returns the best alias of the symbol that covers an address. If none does, `unsized` is the nearest symbol
 * before the address, provided that it has no size. */
struct symbol symbol_table_find(const struct symbol_table *table, uint64_t address, struct symbol *unsized);

#endif
