/* The tables that a loaded file's dynamic section points to. Nothing here allocates or takes a lock. */
#ifndef ERGON_HOOKS_CORE_ELF_DYNAMIC_H
#define ERGON_HOOKS_CORE_ELF_DYNAMIC_H

#include <elf.h>
#include <stddef.h>
#include <stdint.h>

/* Each is NULL if the file lacks it. */
struct dynamic_tables {
    const Elf64_Dyn *entries;
    const Elf64_Sym *symbols;
    const char *strings;
    size_t soname; /* where it is in the strings */
    const Elf64_Versym *versions;
    const uint32_t *gnu_hash;
    const uint32_t *sysv_hash;
    struct relocations {
        const Elf64_Rela *entries;
        size_t count;
        size_t relative_count; /* these come first, and name no symbol */
    } of_calls, of_data;
};

/* Returns NULL if there is no segment of this type. */
const Elf64_Phdr *dynamic_find_segment(const Elf64_Phdr *segments, unsigned count, Elf64_Word type);

/* Returns the loaded segment that holds this offset from the file's base, or NULL. */
const Elf64_Phdr *dynamic_segment_at(const Elf64_Phdr *segments, unsigned count, uintptr_t offset);

struct dynamic_tables dynamic_read(const Elf64_Phdr *segments, unsigned count, uintptr_t base);

/* Returns the index of the symbol by which the file defines a function, or 0. */
uint32_t dynamic_find_function(const struct dynamic_tables *table, const char *name);

#endif
