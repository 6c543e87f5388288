/* Names a binary's functions from its symbol tables, which is quick even for the largest. */
#ifndef ERGON_STACKS_SYMBOLS_BINARY_NAMES_H
#define ERGON_STACKS_SYMBOLS_BINARY_NAMES_H

#include "base/containers/map.h"
#include "stacks/binaries/binary.h"

struct binary_names {
    struct binary *binary;
    Elf *elf;   /* NULL if it cannot be read */
    Elf *debug; /* its separate debug file, or NULL */
    char *debug_path;
    Elf *embedded;
    struct symbol_table *table;
    bool has_symtab;
    bool has_exported;  /* the table has .dynsym's too */
    struct map numbers; /* by a symbol's address: the number in `texts`, plus 1 */
    struct string_set texts;
};

/* It looks for a debug file on this machine. */
void binary_names_open(struct binary_names *names, struct binary *binary);
void binary_names_close(struct binary_names *names);

/* Asks debuginfod for a debug file, unless it has one. */
void binary_names_download(struct binary_names *names);

/* Returns the name of the function at an address, which lasts; or NULL, and where that function starts. */
const char *binary_names_find(struct binary_names *names, uint64_t address, uint64_t *start);

#endif
