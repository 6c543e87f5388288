/* Finds the files that hold what was stripped from a binary. Each function returns one that is checked to
 * belong to it, for elf_end(); or NULL. */
#ifndef ERGON_STACKS_SYMBOLS_DEBUG_FILE_H
#define ERGON_STACKS_SYMBOLS_DEBUG_FILE_H

#include <elfutils/libdw.h>

#include "stacks/binaries/binary.h"

/* By build id or .gnu_debuglink, where GDB looks: under the process's root, and then under ours. `path` has
 * PATH_MAX bytes, and gets the file's path. */
Elf *debug_file_find(const struct binary *binary, Elf *elf, char *path);

/* The file into which dwz moved what several share. `path` is that of the file that `dwarf` reads. */
Elf *debug_file_find_shared(const struct binary *binary, Dwarf *dwarf, const char *path);

/* MiniDebugInfo: a compressed symbol table inside the binary. */
Elf *debug_file_embedded(Elf *elf);

/* Asks the servers in DEBUGINFOD_URLS, and waits for them. Nothing else here does. */
Elf *debug_file_download(Elf *elf, char *path);

#endif
