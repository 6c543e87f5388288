/* Which loaded file, and which function in it, an address belongs to. Nothing here calls malloc() or waits
 * for a thread that is inside dlopen(). */
#ifndef ERGON_HOOKS_CORE_SYMBOL_H
#define ERGON_HOOKS_CORE_SYMBOL_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct symbol_object {
    const void *start; /* of its first segment; NULL outside every file */
    const Elf64_Phdr *segments;
    unsigned segment_count;
    uintptr_t base;
    const char *path; /* empty for the executable; the dynamic linker owns it */
};

struct symbol_object symbol_object_at(const void *address);

/* By its index in the loader's list, from 0. */
struct symbol_object symbol_object_listed(size_t index);

bool symbol_is_in_hooks(const void *address);

/* Reads the name of the function around `address` from its file, static functions included.
 * Returns false if there is none, or it does not fit. */
bool symbol_name(const void *address, char *name, size_t size);

/* Writes "FILE+0xOFFSET", with the offset that addr2line takes. */
void symbol_location(const void *address, char *location, size_t size);

#endif
