#include "stacks/binaries/elf_file.h"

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

bool elf_file_segment(Elf *elf, uint32_t type, GElf_Phdr *segment)
{
    for (int i = 0; gelf_getphdr(elf, i, segment); i++)
        if (segment->p_type == type)
            return true;
    return false;
}

Elf_Data *elf_file_data_at(Elf *elf, uint64_t address, uint64_t size, Elf_Type type)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
            return elf_getdata_rawchunk(elf, (int64_t)(segment.p_offset + address - segment.p_vaddr), size,
                                        type);
    return NULL;
}

uint32_t elf_file_word_at(const Elf_Data *data, uint64_t at)
{
    uint32_t word = 0;
    if (data && data->d_buf && at < data->d_size && data->d_size - at >= sizeof word)
        memcpy(&word, (const char *)data->d_buf + at, sizeof word);
    return word;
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
