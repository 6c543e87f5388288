/* Small things that libelf lacks. Each takes NULL for a file. */
#ifndef ERGON_STACKS_BINARIES_ELF_FILE_H
#define ERGON_STACKS_BINARIES_ELF_FILE_H

#include <gelf.h>
#include <stdbool.h>
#include <stddef.h>

/* Maps a regular file, for elf_end(), and closes `fd`, which may be negative. Returns NULL if it is not ELF.
 */
Elf *elf_file_take(int fd);

/* Touched pages count as the sampler's memory, and the kernel maps many around each. This unmaps them; a
 * later read finds them in the page cache. */
void elf_file_release_pages(Elf *elf);

/* Finds the first of a type. */
bool elf_file_segment(Elf *elf, uint32_t type, GElf_Phdr *segment);

/* What is loaded at an address, or NULL. It lasts as long as the file. */
Elf_Data *elf_file_data_at(Elf *elf, uint64_t address, uint64_t size, Elf_Type type);

/* Returns 0 for one that is not all there. */
uint32_t elf_file_word_at(const Elf_Data *data, uint64_t at);

const char *elf_file_section_name(Elf *elf, const GElf_Shdr *header);

/* These return NULL unless the section is there and has contents. The second finds .debug_NAME or
 * .zdebug_NAME. */
Elf_Scn *elf_file_section(Elf *elf, const char *name);
Elf_Scn *elf_file_debug_section(Elf *elf, const char *name);

/* The section of code that holds an address, or NULL. */
Elf_Scn *elf_file_section_at(Elf *elf, uint64_t address, GElf_Shdr *header);

#endif
