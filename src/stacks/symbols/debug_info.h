/* Source lines and inlined functions, from a file's DWARF. */
#ifndef ERGON_STACKS_SYMBOLS_DEBUG_INFO_H
#define ERGON_STACKS_SYMBOLS_DEBUG_INFO_H

#include "stacks/binaries/binary.h"
#include "stacks/symbols/scopes.h"

/* The texts are NULL if they are not known, and are good until the next call. */
struct source_frame {
    const char *function;
    const char *file;
    uint32_t line;
    bool overrides_symbol; /* the name is not made from a symbol, and so may differ from the function's own */
};

/* All zeros for a file with no DWARF. */
struct debug_cost {
    uint64_t bytes;
    uint64_t inflated_bytes; /* those of them that are stored compressed */
    uint64_t ns;             /* about how long all its lines take to read */
};

/* It reads only headers. */
struct debug_cost debug_info_cost(Elf *elf);

struct debug_info;

/* It borrows `elf`, the file at `path`. Returns NULL if that has no DWARF that can be read. Unless it is
 * thorough, it gives no functions, and no lines of a huge unit. */
struct debug_info *debug_info_new(const struct binary *binary, Elf *elf, const char *path, bool is_thorough);
void debug_info_free(struct debug_info *info);

/* Gives the frames at an address, innermost first, and returns how many: at least 1. */
size_t debug_info_find(struct debug_info *info, uint64_t address,
                       struct source_frame frames[INLINE_DEPTH_MAX]);

/* Roughly the memory that it has taken for the units that it read, and a way to give that back. The largest
 * is not counted, or one huge unit would be read again for each address. */
size_t debug_info_bytes(const struct debug_info *info);
void debug_info_forget(struct debug_info *info);

void debug_info_release_pages(struct debug_info *info);

#endif
