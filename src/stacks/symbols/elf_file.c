#include "stacks/symbols/elf_file.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"

#define RELEASED_SIZE_MIN (1 << 20)

Elf *elf_file_take(int fd)
{
    if (fd < 0)
        return NULL;
    struct stat status;
    Elf *elf = !fstat(fd, &status) && S_ISREG(status.st_mode) ? elf_begin(fd, ELF_C_READ_MMAP, NULL) : NULL;
    elf_cntl(elf, ELF_C_FDDONE);
    file_close(fd);
    if (elf_kind(elf) == ELF_K_ELF)
        return elf;
    elf_end(elf);
    return NULL;
}

void elf_file_release_pages(Elf *elf)
{
    size_t size = 0;
    char *image = elf_rawfile(elf, &size);
    if (image && size >= RELEASED_SIZE_MIN)
        madvise(image, size, MADV_DONTNEED);
}

const char *elf_file_section_name(Elf *elf, const GElf_Shdr *header)
{
    size_t names;
    const char *name = elf_getshdrstrndx(elf, &names) ? NULL : elf_strptr(elf, names, header->sh_name);
    return name ? name : "";
}

Elf_Scn *elf_file_section(Elf *elf, const char *name)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
            !strcmp(elf_file_section_name(elf, &header), name))
            return section;
    return NULL;
}

Elf_Scn *elf_file_debug_section(Elf *elf, const char *name)
{
    char whole[32];
    snprintf(whole, sizeof whole, ".debug_%s", name);
    Elf_Scn *section = elf_file_section(elf, whole);
    snprintf(whole, sizeof whole, ".zdebug_%s", name);
    return section ? section : elf_file_section(elf, whole);
}

Elf_Scn *elf_file_section_at(Elf *elf, uint64_t address, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_flags & SHF_EXECINSTR &&
            address - header->sh_addr < header->sh_size)
            return section;
    return NULL;
}
